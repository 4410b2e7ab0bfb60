import pytest
from films import act, stage, write

from maskwatch import Policy
from maskwatch.core.rules import Rules
from maskwatch.core.words import Kind, Wear
from maskwatch.media.video import Video
from maskwatch.streams.advice import advise
from maskwatch.streams.watcher import Watcher


def watched(checker, folder, frame, policy, near=None):
    watcher = Watcher(checker, Rules(Policy(policy), gate=True, near=near))
    for each in Video(str(write(folder / "a.mp4", act((0.6, frame))))):
        list(watcher.see(each))
    return watcher


@pytest.mark.parametrize(
    ("policy", "settled", "words"),
    [
        ("any", (Wear.NO_MASK, None), "Put on a mask"),
        ("any", (Wear.INCORRECT, Kind.CLOTH), "Cover your nose"),
        ("any", (Wear.COVERED, None), "Take your hand away"),
        ("medical", (Wear.MASK, Kind.CLOTH), "A medical mask is needed"),
        ("respirator", (Wear.MASK, Kind.SURGICAL), "A respirator is needed"),
        ("medical", (Wear.MASK, None), "Hold still"),
    ],
)
def test_advice_follows_what_has_settled(checker, masked, tmp_path, policy, settled, words):
    watcher = watched(checker, tmp_path, stage((masked, 99)), policy)
    [track] = watcher.follower.tracks
    track.evidence.settled = settled
    assert advise(watcher.gate, [track]) == words


def test_advice_to_nobody_to_someone_far_and_to_two(checker, bare, masked, tmp_path):
    for frame, near, words in (
        (stage(), None, "Look at the camera"),
        (stage((bare, 99)), 200, "Come closer"),
        (stage((masked, 20), (bare, 220, 100)), None, "Put on a mask"),
    ):
        watcher = watched(checker, tmp_path, frame, "any", near)
        assert advise(watcher.gate, watcher.follower.tracks) == words
