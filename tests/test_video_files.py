import av
import cv2
import numpy as np
import pytest
from conftest import invoke, records
from films import act, read, silence, stage, write

from maskwatch import MediaError, watch
from maskwatch.media.recording import Recording
from maskwatch.media.video import Video


@pytest.fixture(scope="module")
def person(masked):
    return stage((masked, 60))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a %d.MOV", "libx265"),
        ("a.mkv", "libx264"),
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "mjpeg"),
        ("a.avi", "libx264"),
        ("a.h264", "libx264"),
    ],
)
def test_containers_and_codecs(name, codec, person, checker, tmp_path):
    [visit] = watch(write(tmp_path / name, act((1, stage()), (1, person)), codec), checker)
    assert (visit.wear, visit.verdict) == ("mask", "pass")
    assert 0.99 <= visit.start <= 1.3
    assert 1.7 <= visit.end <= 2


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_display_matrices(degrees, mirror, person, tmp_path):
    stored = np.rot90(person[:, ::-1] if mirror else person, -degrees // 90)
    path = write(tmp_path / "a.mp4", act((0.1, stored)), prepare=lambda s: s.set_display_rotation(degrees, mirror))
    frame = next(iter(Video(str(path))))
    assert frame.size == person.shape[1::-1]
    assert cv2.absdiff(frame.picture(), person).mean() < 4


def test_pixels_that_are_not_square(person, tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = 2

    frame = next(iter(Video(str(write(tmp_path / "a.mp4", act((0.1, person[:, ::2])), prepare=widen)))))
    assert cv2.absdiff(frame.picture(), person).mean() < 5


def test_times_follow_timestamps_and_the_copy_keeps_them(person, checker, tmp_path):
    times = [0, 0.5, 1, *np.arange(1.02, 2, 0.02), 2.4, 2.8, 3.2]
    odd = write(tmp_path / "a.mkv", ((7 + t, (person if t > 1 else stage())[:-1, :-1]) for t in times), sound=12)
    [visit] = watch(odd, checker, save=tmp_path / "out")
    assert (visit.start, visit.end) == pytest.approx((1.15, 3.2), abs=0.15)
    [copy] = (tmp_path / "out").iterdir()
    assert [time for time, _ in read(copy)] == pytest.approx(times, abs=0.002)
    with av.open(copy) as container:
        codec = container.streams.video[0].cctx
        assert (copy.name, codec.name, codec.pix_fmt) == ("a.mp4", "h264", "yuv420p")
    assert copy.read_bytes().index(b"moov") < copy.read_bytes().index(b"mdat")
    assert cv2.absdiff(list(read(copy))[-1][1][:, 250:], person[:, 250:]).mean() < 4


def test_a_size_change_keeps_the_visit_and_the_zone(person, checker, tmp_path):
    parts = [write(tmp_path / f"{i}.ts", act((1, cv2.resize(person, None, fx=i, fy=i)))).read_bytes() for i in (1, 3)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    [visit] = watch(tmp_path / "both.ts", checker, zone=(0, 0, 200, 256), save=tmp_path / "out")
    assert visit.end > 1.7
    assert [image.shape for _, image in read(tmp_path / "out/both.mp4")] == [person.shape] * 50


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"container_options": {"movflags": "faststart"}}), ("a.mkv", {}), ("a.avi", {"codec": "mjpeg"})],
)
def test_a_cut_off_file_gives_its_visits_and_then_an_error(name, options, masked, tmp_path):
    path = write(tmp_path / name, act((4, lambda t: stage((masked, 20 + 50 * t)))), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    run = invoke("check", path, "--json", "--save", tmp_path / "out")
    visit, error = records(run)
    assert (visit["verdict"], run.exit_code) == ("pass", 1)
    assert 0.3 < visit["end"] < 3.5
    assert "cut off" in error["error"]
    assert len(list(read(tmp_path / "out/a.mp4"))) > 10


def test_bad_sources_name_their_cause(person, tmp_path):
    with av.open(tmp_path / "sound.mp4", "w") as container:
        silence(container, container.add_stream("aac", 8000, layout="mono"), 1)
    whole = write(tmp_path / "whole.mp4", act((1, person))).read_bytes()
    playlist = b"ffconcat version 1.0\nfile whole.mp4\n"
    for name, content in {"unfinished": whole[: len(whole) // 2], "empty": b"", "list": playlist}.items():
        (tmp_path / f"{name}.mp4").write_bytes(content)
    causes = {
        "sound": "audio only",
        "unfinished": "cut off",
        "empty": "empty",
        "list": "not an image or a video",
        "gone": "no such file",
    }
    for name, cause in causes.items():
        [record] = records(invoke("check", tmp_path / f"{name}.mp4", "--json"))
        assert cause in record["error"]


def test_content_decides_between_photo_and_video(person, tmp_path):
    write(tmp_path / "film.mp4", act((1, person))).rename(tmp_path / "film.jpg")
    for suffix in (".jpg", ".png"):
        (tmp_path / f"photo{suffix}.mp4").write_bytes(cv2.imencode(suffix, person)[1])
    assert [record["type"] for record in records(invoke("check", tmp_path, "--json"))] == ["visit", "photo", "photo"]


def test_colours_that_cannot_be_converted_cost_only_that_file(person, tmp_path):
    write(tmp_path / "a.mp4", act((0.2, person)), prepare=lambda stream: setattr(stream.cctx, "colorspace", 8))
    write(tmp_path / "b.mp4", act((1, person)))
    assert [record["type"] for record in records(invoke("check", tmp_path, "--json"))] == ["error", "visit"]


def test_a_copy_keeps_its_pace_after_a_night_without_frames(person, tmp_path):
    recording = Recording(tmp_path, "a", 25)
    for time in (0, 1, 30_000, 30_001):
        recording.write(person, time)
    assert np.diff([time for time, _ in read(recording.close())]) == pytest.approx([1, 6 * 3600, 1], abs=0.001)


def test_a_zone_outside_the_picture_is_an_error(person, checker, tmp_path):
    with pytest.raises(MediaError, match="384 x 256"):
        list(watch(write(tmp_path / "a.mp4", act((0.2, person))), checker, zone=(500, 0, 900, 700)))
