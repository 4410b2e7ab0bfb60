"""Enrolling, naming and forgetting."""

import csv
import json
import signal
import unicodedata

import cv2
import numpy as np
import onnx
import pytest
from conftest import HEAD, invoke, records, spawn
from films import act, stage, write
from onnx import helper, numpy_helper
from servers import Service, free_port, until

from maskwatch import Checker, Gallery, MediaError, ModelError, PersonError, watch
from maskwatch.media.photos import SAMPLE
from maskwatch.media.resample import move, placement
from maskwatch.people.matching import Matcher
from maskwatch.store import people
from maskwatch.streams.album import Album
from maskwatch.vision.align import TEMPLATE, align_map
from maskwatch.vision.embedder import Embedder, Threshold, unit

NAME = "=Zoë <b>'李'/\"Ωmega"


@pytest.fixture
def gallery(tmp_path, checker):
    gallery = Gallery(tmp_path / "data", checker)
    gallery.add(NAME, SAMPLE)
    return gallery


def names(gallery, image):
    return [face.person for face in gallery.identify(image, gallery.checker.check(image)).faces]


@pytest.mark.parametrize("side", [3072, 900])
def test_a_face_in_a_large_jpeg_is_named(gallery, bare, side):
    room = 3072 - side
    scene = cv2.copyMakeBorder(cv2.resize(bare, (side, side)), room, 0, room, 0, cv2.BORDER_CONSTANT)
    assert names(gallery, cv2.imencode(".jpg", scene)[1].tobytes()) == [NAME]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_alignment_undoes_a_turn_and_a_scale():
    moved = move(TEMPLATE, placement(np.array([50, 60]), (300, 200), 2.5, 20))
    assert move(moved, align_map(moved)) == pytest.approx(TEMPLATE)


@pytest.mark.parametrize(
    ("views", "name"),
    [
        ([(1, 0, 0)], "a"),
        ([(0.4, 0, 0.9)], None),
        ([(0.7, 0.68, 0)], None),
        ([(1, 0, 0), (1, 0, 0), (0, 0, 1)], "a"),
        ([(1, 0, 0), (1, 0, 0), (0, 1, 0)], None),
    ],
    ids=["clear", "weak", "two close", "one poor view", "two people in one track"],
)
def test_doubt_gives_no_name(views, name):
    known = {"a": [np.array([1.0, 0, 0])], "b": [np.array([0, 1.0, 0])]}
    assert Matcher(Embedder(None, "", Threshold(0.4, 0.1, 0.05)), known).name(unit(np.array(views))) == name


def test_a_larger_gallery_asks_for_more():
    embedder, probe = Embedder(None, "", Threshold(0.4, 0.1, 0.05)), unit(np.array([[0.6, 0, 0.8]]))
    one, more = {"a": [np.array([1.0, 0, 0])]}, {str(i): [np.array([0, 1.0, 0])] for i in range(999)}
    assert [Matcher(embedder, known).name(probe) for known in (one, one | more)] == ["a", None]


def test_an_album_keeps_the_best_few_from_different_moments(bare, landmarks):
    album = Album()
    for step, score in enumerate([0.5, 0.9, 0.5, 0.5, 0.6, 0.5, 0.5, 0.5, 0.8, 0.5, 0.5, 0.5, 0.7, 0.5]):
        album.offer(bare, landmarks, 120, score, step / 8)
    album.offer(bare, landmarks, 39, 99, 9)
    assert [time * 8 for _, time, _ in album.kept] == [12, 8, 1]


def test_a_masked_face_is_named_only_when_asked_and_nothing_is_stored(gallery, checker, masked, clips):
    log = gallery.store.folder / "maskwatch.db-wal"
    before = log.read_bytes()
    assert names(gallery, masked) == [NAME]
    assert [visit.person for visit in watch(clips / "masked.mp4", checker, identify=gallery)] == [NAME]
    assert [face.person for face in checker.check(masked).faces] == [None]
    assert names(gallery, cv2.resize(masked, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)) == [None]
    assert log.read_bytes() == before


def test_strangers_get_no_name(gallery, data):
    visits = [
        v
        for clip in ("beard", "queue", "puts-mask-on")
        for v in watch(data / "videos" / f"{clip}.mp4", identify=gallery)
    ]
    assert len(visits) > 5 and {visit.person for visit in visits} == {None}


def test_a_name_opens_no_gate_and_few_frames_are_embedded(gallery, checker, bare, tmp_path, monkeypatch):
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, faces: embedded.append(len(faces)) or embed(self, faces))
    film = write(tmp_path / "a.mp4", act((3, lambda time: stage((bare, 20 + 50 * time)))))
    [visit] = watch(film, checker, gate=True, policy="any", identify=gallery)
    assert (visit.person, visit.verdict, embedded) == (NAME, "fail", [3])


def test_enrolling_from_a_folder_without_photos_fails(tmp_path):
    run = invoke("people", "add", NAME, tmp_path, "--data", tmp_path / "data")
    assert (run.exit_code, "no photo in" in run.stderr) == (2, True)


def test_the_command_enrols_what_it_can_and_says_why_not(tmp_path, bare, masked):
    photos = {
        "none": bare[300:, :200],
        "two": np.hstack([bare, bare]),
        "small": cv2.resize(bare, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
        "good": bare,
        "masked": masked,
    }
    paths = [tmp_path / f"{name}.png" for name in photos]
    for path, image in zip(paths, photos.values(), strict=True):
        cv2.imwrite(str(path), image)
    data = ("--data", tmp_path / "data")
    run = invoke("people", "add", unicodedata.normalize("NFD", NAME), *paths[:4], "--json", *data)
    assert run.exit_code == 1
    for record, words in zip(records(run), ("no face", "2 faces", "too small", "enrolled"), strict=True):
        assert words in record.get("error", record["type"])
    assert "already enrolled" in invoke("people", "add", NAME, paths[3], *data).stdout
    assert invoke("people", "list", *data).stdout == f"{NAME}: 1 photo\n"

    run = invoke("check", paths[4], "--identify", "--json", "--csv", tmp_path / "out.csv", *data)
    assert records(run)[0]["faces"][0]["person"] == NAME
    assert next(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))["person"] == f"'{NAME}"
    assert records(invoke("check", paths[4], "--json", *data))[0]["faces"][0]["person"] is None

    assert f"also matches {NAME}" in invoke("people", "add", "Twin", paths[3], *data).stdout
    assert records(invoke("check", paths[4], "--identify", "--json", *data))[0]["faces"][0]["person"] is None
    assert invoke("people", "forget", "Twin", *data).exit_code == 0
    assert [person["name"] for person in records(invoke("people", "list", "--json", *data))] == [NAME]
    with pytest.raises(PersonError, match="nobody is enrolled as 'Twin'"):
        invoke("people", "forget", "Twin", *data)
    with pytest.raises(PersonError, match="name first"):
        invoke("people", "add", paths[3], paths[4], *data)


@pytest.mark.parametrize("name", ["", "  ", "a" * 201, "a\0b", "caf\udce9"])
def test_what_is_no_name_is_refused(gallery, name):
    with pytest.raises(PersonError):
        gallery.add(name, SAMPLE)
    with pytest.raises(MediaError):
        gallery.add("Someone", b"not a photo")
    assert gallery.names() == [NAME]


def test_forgetting_in_a_large_gallery_leaves_no_byte(gallery):
    with gallery.store.writing() as db:
        [row] = people.faces(db)
        png = people.face_png(db, row["id"])
        for i in range(2000):  # pages split, and leave copies behind
            people.add_face(db, f"{NAME[:3]}{i}", b"other", row["fingerprint"], bytes(len(row["vector"])))
    traces = (NAME.encode(), row["vector"][:64], png[-300:-200])
    assert all(trace in on_disk(gallery.store.folder) for trace in traces)
    gallery.forget(NAME)
    assert not any(trace in on_disk(gallery.store.folder) for trace in traces)
    assert (len(gallery.names()), names(gallery, SAMPLE)) == (2000, [None])


def test_a_running_service_follows_the_gallery_and_forgets_for_real(tmp_path, clips, receiver, broker):
    config = f"""
        cameras = [
            {{ name = "on", source = '{clips}/bare.mp4', identify = true, snapshots = true }},
            {{ name = "off", source = '{clips}/bare.mp4' }},
        ]
        mqtt = {{ host = "127.0.0.1", port = {broker.port} }}
        webhooks = [{{ url = "{receiver.url}", secret = "hush" }}]"""
    broker.stop()
    with Service(
        tmp_path, config=config, HTTP_PROXY=f"http://127.0.0.1:{free_port()}", NO_PROXY="", no_proxy=""
    ) as service:
        files = [("photos", ("a.jpg", SAMPLE.read_bytes())), ("photos", ("b.jpg", b"text"))]
        answer = service.http.post("/api/v1/people", data={"name": NAME}, files=files)
        assert [record["type"] for record in answer.json()] == ["enrolled", "error"]
        assert service.http.post("/api/v1/people", data={"name": "B"}, files=files[1:]).status_code == 422
        assert [person["name"] for person in service.get("people")] == [NAME]
        for identify, name in ((True, NAME), (False, None)):
            photo = service.http.post("/api/v1/check", params={"identify": identify}, content=SAMPLE.read_bytes())
            assert photo.json()["faces"][0]["person"] == name
        until(lambda: NAME in {visit["person"] for visit in receiver.records("visit")})
        receiver.status, count = lambda record: 503, len(service.get("visits", person=NAME)["visits"])
        until(lambda: len(service.get("visits", person=NAME)["visits"]) > count + 1)
        named = service.get("visits", person=NAME)["visits"]
        assert {(visit["camera"], visit["snapshot"]) for visit in named} == {("on", True)}
        assert "<b>" not in service.http.get("/people").text + service.http.get("/visits").text

        assert spawn("people", "forget", NAME, "--data", service.data).returncode == 0
        receiver.heard, receiver.status = [], lambda record: 200
        until(lambda: named[0]["id"] in {visit["id"] for visit in receiver.records("visit")})
        assert {visit["person"] for visit in receiver.records("visit")} == {None}
        service.process.send_signal(signal.SIGSTOP)  # so that the subscriber is there first
        broker.start()
        client = broker.subscribe()
        service.process.send_signal(signal.SIGCONT)
        until(lambda: sum(message.topic == "maskwatch/on/visit" for _, message in client.heard) > len(named))
        assert not any(b"mega" in message.payload for _, message in client.heard)
        kept = {
            visit["id"]: (visit["person"], visit["snapshot"]) for visit in service.get("visits", limit=999)["visits"]
        }
        assert {kept[visit["id"]] for visit in named} == {(None, False)}
        assert not any(text.encode() in on_disk(service.data) for text in (NAME, json.dumps(NAME)[1:-1], "Ωmega"))
        assert "Ωmega" not in service.log
        assert service.http.delete("/api/v1/people", params={"name": NAME}).status_code == 404


def arcface_file(path, channels_last=False, scales_itself=False, side=112):
    """Coarse grey levels of the upper face, less their mean: it tells the sample's face from a wall."""
    spots = np.zeros((64, 3, side, side), np.float32)
    for i in range(64):
        spots[i, :, 7 * (i // 8) : 7 * (i // 8) + 7, 14 * (i % 8) : 14 * (i % 8) + 14] = 1 / 294
    spots = spots - spots.mean(0)
    weights = (spots.transpose(0, 2, 3, 1) if channels_last else spots).reshape(64, -1).T / (
        127.5 if scales_itself else 1
    )
    shape = [1, side, side, 3] if channels_last else [1, 3, side, side]
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node("Gemm", ["flat", "w", "b"], ["y"])],
        "arcface",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 64])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.full(64, 0.03, np.float32), "b")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return path


def test_other_weights_embed_the_gallery_again(gallery, checker, masked, tmp_path):
    def stored():
        with gallery.store.reading() as db:
            return [(row["fingerprint"], len(row["vector"])) for row in people.faces(db)]

    other = Gallery(gallery.store.folder, checker, embedder=arcface_file(tmp_path / "own.onnx"))
    assert (names(other, SAMPLE), stored()) == ([NAME], [(other.embedder.fingerprint, 4 * 64)])
    other.add("Flipped", cv2.flip(masked, 1))
    assert gallery.matcher().vectors.shape == (2, 128)  # it was open all along, and takes none of the other's vectors
    gallery.forget("Flipped")
    again = Gallery(gallery.store.folder, Checker(runtime="onnxruntime", precision="float"))
    assert (names(again, masked), stored()) == ([NAME], [(again.embedder.fingerprint, 4 * 128)])


def test_an_own_model_is_fed_as_it_expects_or_refused(checker, bare, tmp_path):
    face = cv2.resize(bare[HEAD[1] : HEAD[3], HEAD[0] : HEAD[2]], (112, 112))[None]
    vectors = [
        Gallery(tmp_path, checker, embedder=arcface_file(tmp_path / "own.onnx", *how)).embedder.embed(face)
        for how in ((False, False), (True, False), (False, True))
    ]
    assert np.allclose(vectors[0], vectors[1:], atol=1e-4)
    for path in (arcface_file(tmp_path / "own.onnx", side=160), SAMPLE):
        with pytest.raises(ModelError):
            Gallery(tmp_path, checker, embedder=path)


def test_an_embedder_is_trained_and_used(tmp_path, bare, landmarks, masked):
    folder, rng = tmp_path / "data" / "people", np.random.default_rng(0)
    folder.mkdir(parents=True)
    points = [f"{n}_{a}" for n in ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left") for a in "xy"]
    lines = [["file", "person", "wear", "x1", "y1", "x2", "y2", *points]]
    for i in range(6):
        cv2.imwrite(str(folder / f"{i}.png"), np.roll(bare, i // 2, 2))
        lines.append([f"{i}.png", f"p{i // 2}", "no_mask", *HEAD, *landmarks.ravel()])
    for split in ("train", "val"):
        (folder / f"{split}.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    np.save(folder / "train-teacher.npy", rng.integers(-99, 99, (6, 128), np.int8))
    out = tmp_path / "model"
    assert (
        invoke("train", "embedder", "--data", folder.parent, "--out", out, "--steps", 2, "--set", "batch=4").exit_code
        == 0
    )
    trained = Gallery(tmp_path / "gallery", Checker(model=out))
    assert trained.add(NAME, bare).new
    assert trained.embedder.fingerprint != Gallery(tmp_path / "other").embedder.fingerprint
    assert names(Gallery(tmp_path / "gallery"), masked) == [NAME]
