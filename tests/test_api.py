"""The service over HTTP, on looped recordings."""

import csv
import io
import re
import socket
import stat
from contextlib import ExitStack

import httpx
import pytest
from conftest import spawn
from prometheus_client.parser import text_string_to_metric_families
from servers import TOKEN, Service, until

from maskwatch.media.photos import SAMPLE
from maskwatch.service.web import guard, shapes

NAME = '=<b>"Süd"/#+\\'


@pytest.fixture(scope="module")
def service(tmp_path_factory, clips):
    config = f"""
        timezone = "Asia/Kolkata"
        cameras = [
            {{ name = '{NAME}', source = '{clips}/bare.mp4', snapshots = true }},
            {{ name = "Front door", source = '{clips}/nose.mp4', gate = true }},
        ]"""
    with Service(tmp_path_factory.mktemp("api"), config=config) as service:
        until(lambda: len(service.get("visits", camera=NAME)["visits"]) >= 3)
        yield service


def door_link(service):
    return re.search(r"/door/\w+", service.http.get("/").text)[0]


def test_all_but_health_and_sign_in_needs_the_token(service):
    paths = [re.sub(r"{\w+}", "1", path) for path in service.http.get("/openapi.json").json()["paths"]]
    paths += ["/", "/visits", "/docs", "/openapi.json", "/static/style.css", "/door/1", "/door/1/state", "/none"]
    assert "/metrics" in paths
    for headers in ({}, {"Authorization": "Bearer x"}, {"Cookie": "maskwatch=9999999999.0"}, {"Accept": "text/html"}):
        with httpx.Client(base_url=service.url, headers=headers) as stranger:
            for method in ("GET", "POST"):
                assert {path for path in paths if stranger.request(method, path).status_code != 401} == {"/healthz"}
            assert stranger.get("/healthz").json() == {"status": "ok"}
            assert stranger.get("/sign-in").status_code == 200


def test_a_doors_link_opens_that_screen_alone(service):
    link = door_link(service)
    with httpx.Client(base_url=service.url) as tablet:
        assert tablet.get(link).status_code == 200
        until(lambda: tablet.get(f"{link}/state").json()["text"] == "Cover your nose")
        assert tablet.get(f"{link}/%2e%2e/%2e%2e/api/v1/visits").status_code == 404
        assert tablet.get("/api/v1/visits", headers={"Authorization": f"Bearer {link[6:]}"}).status_code == 401


def test_the_cookie_serves_its_own_pages_only(service):
    with httpx.Client(base_url=service.url) as browser:
        assert browser.post("/sign-in", data={"token": "wrong é"}).status_code == 401
        cookie = browser.post("/sign-in", data={"token": TOKEN}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
        assert browser.get("/visits").status_code == 200
        for headers, status in (
            ({"Origin": service.url}, 200),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": service.url, "Sec-Fetch-Site": "same-site"}, 403),
            ({}, 403),
        ):
            assert browser.post("/api/v1/check", content=SAMPLE.read_bytes(), headers=headers).status_code == status
        proxied = browser.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
        assert "Secure" in proxied.headers["set-cookie"]


def test_check_gives_the_librarys_record(service, checker):
    answer = service.http.post("/api/v1/check", content=SAMPLE.read_bytes()).json()
    assert answer == checker.check(SAMPLE).to_record("upload")
    shapes.Photo.model_validate(answer)
    for query in ("policy=n95", "polcy=any"):
        assert service.http.post(f"/api/v1/check?{query}", content=SAMPLE.read_bytes()).status_code == 422


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"", "empty"), (b"hello", "not an image"), (SAMPLE.read_bytes()[:3000], "cut off")],
    ids=["empty", "text", "cut"],
)
def test_a_bad_photo_is_explained(service, body, words):
    answer = service.http.post("/api/v1/check", content=body)
    assert (answer.status_code, answer.json()["type"]) == (400, "error")
    assert words in answer.json()["error"]


def begin_upload(service, size):
    connection = socket.create_connection(("127.0.0.1", service.port), 10)
    head = f"POST /api/v1/check HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {size}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def test_a_large_upload_is_refused_before_its_body(service):
    with begin_upload(service, 50_000_001) as connection:
        assert connection.recv(12).endswith(b"413")
    unannounced = (bytes(1_000_000) for _ in range(51))
    assert service.http.post("/api/v1/check", content=unannounced).status_code == 413


def test_overload_is_refused_and_passes(service):
    def status():
        return service.http.post("/api/v1/check", content=SAMPLE.read_bytes()).status_code

    with ExitStack() as stack:
        for _ in range(guard.MOST_UPLOADS):
            stack.enter_context(begin_upload(service, 1000))
        # A probe may hold the place that one of those wanted, so each brings another along.
        until(lambda: stack.enter_context(begin_upload(service, 1000)) and status() == 429, 5)
        assert service.http.get("/healthz").status_code == 200
    until(lambda: status() == 200)


def test_visits_come_in_pages_and_as_csv(service):
    first = shapes.Visits.model_validate(service.get("visits", camera=NAME, limit=2))
    second = shapes.Visits.model_validate(service.get("visits", camera=NAME, before=first.next))
    ids = [visit.id for visit in first.visits + second.visits]
    assert (ids, second.next) == (sorted(set(ids), reverse=True), None)
    assert {(v.wear, v.verdict, v.recording) for v in first.visits} == {("no_mask", "fail", True)}
    text = service.http.get("/api/v1/visits.csv", params={"camera": NAME}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [int(row["id"]) for row in rows][-len(ids) :] == ids
    assert (rows[0]["camera"], rows[0]["utc_offset"]) == (f"'{NAME}", "UTC+05:30")


@pytest.mark.parametrize(
    "path",
    [
        "visits?verdict=maybe",
        "visits?verdit=pass",
        "visits?until=20270105",
        "visits.csv?camera=Back",
        "statistics?camera=Back",
        "visits?before=99999999999999999999",
        "visits?since=0001-01-01",
        "statistics?since=2001-01-01",
        "statistics?since=2027-01-02&until=2027-01-01",
    ],
)
def test_a_bad_query_is_explained(service, path):
    answer = service.http.get(f"/api/v1/{path}")
    assert answer.status_code == 422
    shapes.Error.model_validate(answer.json())


def test_only_the_camera_that_asked_keeps_pictures(service):
    pictured, plain = (
        until(lambda name=name: service.get("visits", camera=name)["visits"])[0] for name in (NAME, "Front door")
    )
    assert (plain["verdict"], plain["snapshot"], pictured["snapshot"]) == ("fail", False, True)
    statuses = [service.http.get(f"/api/v1/visits/{v['id']}/snapshot.jpg").status_code for v in (pictured, plain)]
    assert statuses == [200, 404]


def test_statistics_cameras_and_metrics(service):
    figures = shapes.Statistics.model_validate(service.get("statistics", camera=NAME))
    assert figures.failed >= 3 and figures.compliance == 0 and figures.steps[0].start % 3600 == 1800
    cameras = shapes.Cameras.model_validate(service.get("cameras", preview="front_door"))
    assert [(c.name, c.online, c.gate_open) for c in cameras.cameras] == [
        (NAME, True, None),
        ("Front door", True, False),
    ]
    assert list(cameras.previews) == ["front_door"]
    assert service.http.get("/api/v1/cameras/front_door/preview.jpg").content.startswith(b"\xff\xd8")
    samples = [
        s for family in text_string_to_metric_families(service.http.get("/metrics").text) for s in family.samples
    ]
    assert sum(s.value for s in samples if s.labels == {"camera": NAME, "verdict": "fail"}) >= 3


def test_names_are_text_on_every_page(service):
    for path in ("/", "/compliance", "/compliance?span=month", "/visits"):
        text = service.http.get(path).text
        assert "&lt;b&gt;" in text and "<b>" not in text


def test_a_second_service_or_a_missing_file_is_refused(service, tmp_path):
    for arguments, words in (
        (["--data", service.data, "--port", 0], "another `maskwatch serve`"),
        (["--data", tmp_path, "--port", service.port], "already in use"),
        (["--data", tmp_path, tmp_path / "none.mp4"], "there is no file"),
        (["--data", tmp_path, SAMPLE.with_name("photos.py")], "not a video"),
    ):
        run = spawn("serve", *arguments, timeout=60)
        assert (run.returncode, words in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize("option", ["--gate", "--identify"])
def test_a_cameras_option_needs_a_camera(option, tmp_path):
    run = spawn("serve", option, "--port", 0, "--data", tmp_path, timeout=60)
    assert (run.returncode, "apply to each SOURCE" in run.stderr) == (2, True)


def test_a_token_is_made_once_and_kept_private(tmp_path):
    with Service(tmp_path, token="") as service:
        token = (service.data / "token").read_text().strip()
        assert len(token) > 40 and token not in service.log
        assert not [path for path in service.data.iterdir() if stat.S_IMODE(path.stat().st_mode) & 0o077]
        assert service.stop() == 0
        assert service.start().http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).is_success
