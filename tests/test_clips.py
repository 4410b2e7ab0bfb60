"""Real footage."""

import cv2
import numpy as np
import pytest
from films import read, write

from maskwatch import GateChange, Policy, watch

WEARS = {
    "one-mask-1080p.mp4": ["mask"],
    "puts-mask-on.mp4": ["mask"],
    "beard.mp4": ["no_mask"],
    "hand-at-mouth.mkv": ["no_mask"],
    "no-people.mp4": [],
}


def halve(image):
    return cv2.resize(image, (image.shape[1] // 4 * 2, image.shape[0] // 4 * 2), interpolation=cv2.INTER_AREA)


def ten_a_second(frames):
    due = 0
    for time, image in frames:
        if time >= due / 10:
            yield due / 10, image
            due += 1


CHANGES = {
    "as it is": lambda source, path: source,
    "mirrored": lambda source, path: write(path, ((t, cv2.flip(image, 1)) for t, image in read(source))),
    "halved": lambda source, path: write(path, ((t, halve(image)) for t, image in read(source))),
    "rotated": lambda source, path: write(
        path,
        ((t, cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)) for t, image in read(source)),
        prepare=lambda s: s.set_display_rotation(90),
    ),
    "ten a second": lambda source, path: write(path, ten_a_second(read(source)), rate=10),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("clip", WEARS)
def test_one_visit_a_person(clip, change, data, checker, tmp_path):
    visits = list(watch(CHANGES[change](data / "videos" / clip, tmp_path / "a.mp4"), checker))
    assert [visit.wear for visit in visits] == WEARS[clip]
    assert all((visit.breach_seconds > 0.5) == (clip != "one-mask-1080p.mp4") for visit in visits)


def changes(path, checker, policy=None):
    return [event.time for event in watch(path, checker, gate=True, policy=policy) if isinstance(event, GateChange)]


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize("clip", ["beard.mp4", "hand-at-mouth.mkv"])
def test_neither_a_beard_nor_a_hand_opens_the_gate(clip, policy, data, checker):
    assert not changes(data / "videos" / clip, checker, policy)


def test_the_gate_opens_once_the_mask_is_on(data, checker):
    assert 1.3 < changes(data / "videos/puts-mask-on.mp4", checker)[0] < 5
    assert changes(data / "videos/one-mask-1080p.mp4", checker, "any")[0] <= 1


def test_a_cut_to_a_bare_face_closes_the_gate(data, checker, tmp_path):
    frames = list(read(data / "videos/puts-mask-on.mp4"))
    masked, bare = [frames[-1][1]] * 50, [frames[0][1]] * 50
    path = write(tmp_path / "a.mp4", zip(np.arange(100) / 25, masked + bare, strict=True))
    assert changes(path, checker, "any")[1:] == [pytest.approx(2.25, abs=0.25)]
