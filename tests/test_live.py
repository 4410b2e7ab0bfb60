"""Live sources, served on loopback by the tests themselves."""

import base64
import json
import logging
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest
from conftest import records, spawn
from films import act, read, stage, write
from servers import BITS, PASSWORD

from maskwatch import CameraChange, GateChange, MediaError, Visit, watch
from maskwatch.core.secrets import redact
from maskwatch.media.addresses import for_ffmpeg
from maskwatch.media.camera import Camera
from maskwatch.media.frames import Frame
from maskwatch.media.video import Video


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:s3cret@cam:554/a", "rtsp://admin:***@cam:554/a"),
        ("rtsp://admin:s3%40cr%2Fet@cam/a", "rtsp://admin:***@cam/a"),
        ("RTSP://me@site.org:s3@c/r#e?t@cam/a", "RTSP://me@site.org:***@cam/a"),
        ("rtsp://admin:/s3cret@cam/a", "rtsp://admin:***@cam/a"),
        ("rtsp://:s3cret@cam", "rtsp://:***@cam"),
        ("rtsp:/admin:s3cret@cam", "rtsp:/admin:***@cam"),
        ("admin:s3cret@cam/a", "admin:***@cam/a"),
        ("http://cam/a?user=me&PWD=s3cret&n=1", "http://cam/a?user=me&PWD=***&n=1"),
        ("rtsp://cam/user=admin_password=s3cret_channel=1", "rtsp://cam/user=admin_password=***"),
        ("rtsp://cam:554/user=admin&password=s3@cret&n=1", "rtsp://cam:***&n=1"),
        ("rtsp://me:s3key=cret@cam/a", "rtsp://me:***"),
        ("rtsp://SITE/me%3As3cret@cam/a?p=s3cret", "rtsp://SITE/me%3A***@cam/a?p=***"),
        ("C:/me@work/key=1.mp4", "C:/me@work/key=1.mp4"),
        ("rtsp://cam:554/a?n=1", "rtsp://cam:554/a?n=1"),
        ("rtsp://admin@cam/a", "rtsp://admin@cam/a"),
    ],
)
def test_redaction(source, shown):
    assert redact(source) == shown


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("rtsp://me:a@b/c#@cam/x", "rtsp://me:a%40b%2Fc%23@cam/x"),
        ("RTSP://me:a%40b@cam/x", "rtsp://me:a%40b@cam/x"),
        ("http://cam:80/x@y", "http://cam:80/x@y"),
    ],
)
def test_passwords_are_sent_as_typed(typed, sent):
    assert for_ffmpeg(typed) == sent


def age(frame):
    stamp = sum(int(level > 127) << i for i, level in enumerate(frame.picture()[4, 4 : 8 * BITS : 8, 1]))
    return (time.monotonic() * 100 - stamp) % 2**BITS / 100


@pytest.fixture
def listen(checker):
    """Watches a source with a gate, and gives a function that waits for the next event of a sort."""
    events, stop, threads = queue.Queue(), threading.Event(), []

    def listen(url):
        watching = watch(url, checker, gate=True, stop=stop)
        threads.append(threading.Thread(target=lambda: [events.put(event) for event in watching]))
        threads[-1].start()
        return wait_for

    def wait_for(sort, seconds):
        deadline = time.monotonic() + seconds
        while not isinstance(event := events.get(timeout=max(0, deadline - time.monotonic())), sort):
            pass
        return event

    yield listen
    stop.set()
    for thread in threads:
        thread.join()


def test_a_restarted_server_is_picked_up_and_the_gate_is_shut_meanwhile(rtsp, listen, caplog):
    caplog.set_level(logging.DEBUG)
    wait_for = listen(rtsp.url)
    assert wait_for(GateChange, 15).open
    rtsp.stop()
    assert not wait_for(GateChange, 2).open
    assert wait_for(Visit, 6).verdict == "pass"
    assert not wait_for(CameraChange, 1).online
    time.sleep(3)
    rtsp.start()
    assert wait_for(CameraChange, 10).online
    assert wait_for(GateChange, 5).open
    assert "s3cr" not in caplog.text


def test_a_stall_shuts_the_gate_and_times_out(rtsp, listen):
    wait_for = listen(rtsp.url)
    assert wait_for(GateChange, 15).open
    rtsp.stalled = True
    assert not wait_for(GateChange, 1.5).open
    assert "timed out" in wait_for(CameraChange, 8).reason


def test_a_slow_reader_gets_the_newest_frame(rtsp):
    with closing(Camera(rtsp.url, Video(rtsp.url))) as camera:
        frames = (frame for frame in camera if isinstance(frame, Frame))
        ages = [age(next(frames))]
        for _ in range(4):
            time.sleep(0.8)
            ages.append(age(next(frames)))
    assert max(ages) < 0.5


def test_a_wrong_password_is_named_and_never_shown(rtsp, tmp_path):
    url = rtsp.url.replace("%239", "%238")
    run = spawn("check", url, "--json", "--csv", tmp_path / "a.csv", "--report", tmp_path / "a.html", timeout=15)
    assert (run.returncode, records(run)[0]["error"]) == (1, "wrong user name or password (401)")
    with pytest.raises(MediaError) as caught:
        list(watch(url))
    told = [run.stdout, run.stderr, *traceback.format_exception(caught.value), repr(caught.value.__context__)]
    assert "s3cr" not in "".join(told + [(tmp_path / name).read_text() for name in ("a.csv", "a.html")])


def test_ctrl_c_closes_visits_and_leaves_valid_files(rtsp, tmp_path):
    out = tmp_path / "out"
    command = ["check", rtsp.url, "--json", "--gate", "--save", out, "--report", out / "r.html"]
    with subprocess.Popen([sys.executable, "-m", "maskwatch", *command], stdout=subprocess.PIPE, text=True) as process:
        assert any('"open": true' in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        gate, visit = map(json.loads, process.stdout)
    assert (process.returncode, gate["open"], visit["verdict"]) == (130, False, "pass")
    [copy] = out.glob("*.mp4")
    assert len(list(read(copy))) > 5
    assert "s3cr" not in copy.name + visit["source"]
    assert "100%" in (out / "r.html").read_text()


@pytest.fixture
def http(masked, tmp_path):
    film = write(tmp_path / "a.mkv", act((2, stage((masked, 99))))).read_bytes()
    part = (
        b"--cut\r\nContent-Type: image/jpeg\r\n\r\n" + cv2.imencode(".jpg", stage((masked, 99)))[1].tobytes() + b"\r\n"
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
            self.send_response(200 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header(
                "Content-Type", "multipart/x-mixed-replace;boundary=cut" if self.path == "/live" else "video/x-matroska"
            )
            if self.path == "/a.mkv":
                self.send_header("Content-Length", len(film) * known)
            self.end_headers()
            with suppress(OSError):
                while known and self.path == "/live":
                    self.wfile.write(part)
                    time.sleep(0.1)
                self.wfile.write(film * known)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_motion_jpeg_over_http(http, listen):
    assert listen(f"{http}/live")(GateChange, 10).open


def test_an_address_that_serves_a_finished_file_is_read_once(http, checker):
    assert [(type(event), round(event.end)) for event in watch(f"{http}/a.mkv", checker)] == [(Visit, 2)]


def test_an_address_without_a_size_is_live_even_if_it_states_a_length(http):
    with closing(Video(f"{http}/unsized")) as video:
        assert video.live


def test_a_mistyped_command_does_not_repeat_the_password():
    assert "rtsp://me:***@127.0.0.1/a" in spawn("rtsp://me:s3cret@127.0.0.1/a").stderr


def test_dead_sources_name_their_cause_in_time():
    with socket.socket() as refusing, socket.create_server(("127.0.0.1", 0)) as silent:
        refusing.bind(("127.0.0.1", 0))
        urls = [f"rtsp://me:s3cret@127.0.0.1:{server.getsockname()[1]}/a" for server in (refusing, silent)]
        assert not os.path.exists("/dev/video987")
        run = spawn("check", *urls, "/dev/video987", urls[0].replace("rtsp", "rstp"), "--json", timeout=15)
    causes = sorted(record["error"].split(":")[0] for record in records(run))
    assert causes == ["connection refused", "no webcam at /dev/video987", "timed out", "unknown kind of address"]
    assert "s3cret" not in run.stdout + run.stderr
