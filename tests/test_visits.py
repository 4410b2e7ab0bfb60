import numpy as np
import pytest
from films import act, read, stage, write

from maskwatch import Checker, GateChange, ModelError, Policy, Visit, Wear, watch
from maskwatch.media import paste
from maskwatch.streams.evidence import Evidence, Reading


@pytest.fixture
def run(checker, tmp_path):
    def run(*scenes, rate=25, sort=Visit, **options):
        events = watch(write(tmp_path / "a.mp4", act(*scenes, rate=rate), rate=rate), checker, **options)
        return [event for event in events if isinstance(event, sort)]

    return run


@pytest.fixture
def gate(run):
    """The times at which the gate opens and closes, in turn."""

    def gate(*scenes, **options):
        changes = run(*scenes, sort=GateChange, gate=True, **options)
        assert [change.open for change in changes] == [True, False] * (len(changes) // 2)
        return [change.time for change in changes]

    return gate


@pytest.mark.parametrize("rate", [2, 10, 60])
def test_one_walker_is_one_visit_at_any_frame_rate(run, masked, rate):
    [visit] = run((3, lambda t: stage((masked, 10 + 70 * t))), rate=rate)
    assert (visit.track, visit.start, visit.verdict, visit.breach_seconds) == (1, 0, "pass", 0)


def test_a_brief_occlusion_keeps_the_visit_and_a_long_absence_ends_it(run, masked):
    here, gone = stage((masked, 99)), stage()
    visits = run((1, here), (1, gone), (1, here), (3, gone), (1, here))
    assert [(round(visit.start), round(visit.end)) for visit in visits] == [(0, 3), (6, 7)]


def test_two_who_cross_keep_their_own_visits(run, masked, bare):
    visits = run((3, lambda t: stage((bare, 256 - 85 * t), (masked, 85 * t))))
    assert sorted((visit.wear, visit.verdict) for visit in visits) == [("mask", "pass"), ("no_mask", "fail")]


def test_a_ghost_is_no_visit_and_a_flicker_no_breach(run, masked, bare):
    assert run((1, stage()), (0.1, stage((bare, 99))), (2, stage()), rate=10) == []
    [visit] = run(*[(0.9, stage((masked, 99))), (0.1, stage((bare, 99)))] * 4, (1, stage((masked, 99))), rate=10)
    assert visit.breach_seconds == 0


@pytest.mark.parametrize(("bare_for", "grace", "verdict"), [(2, 3, "pass"), (4, 3, "fail"), (2, 1, "fail")])
def test_breaches_are_timed_against_the_grace(run, masked, bare, bare_for, grace, verdict):
    [visit] = run((1, stage((masked, 99))), (bare_for, stage((bare, 99))), (1.5, stage((masked, 99))), grace=grace)
    assert (visit.wear, visit.verdict) == ("mask", verdict)
    assert visit.breach_seconds == pytest.approx(bare_for, abs=0.45)


def test_doubt_before_a_breach_is_not_breach():
    def reading(time, *wear):
        return Reading(time, 1, np.array(wear), np.array([1, 0, 0]))

    evidence = Evidence(lambda wear, _: (list(Wear)[wear.argmax()], None), Policy.ANY, reading(0, 0, 0, 0, 0, 1))
    for tenth in range(1, 61):
        evidence.add(reading(tenth / 10, 0, 0, tenth > 50, 0, tenth <= 50), 100)
    assert evidence.breach_seconds == pytest.approx(0.9, abs=0.15)


def test_a_pause_in_the_recording_ends_visits(bare, checker, tmp_path):
    frames = [(time + 9 * (time >= 1), image) for time, image in act((2, stage((bare, 99))))]
    assert [round(visit.breach_seconds) for visit in watch(write(tmp_path / "a.mkv", frames), checker)] == [1, 1]


def test_a_short_visit_that_never_passes_fails(run, nose_out):
    assert [(visit.wear, visit.verdict) for visit in run((1, stage((nose_out, 99))))] == [("incorrect", "fail")]


def test_only_the_zone_counts(run, masked, bare):
    [visit] = run((1, stage((masked, 10), (bare, 240))), zone=(0, 0, 0.5, 1))
    assert visit.wear == "mask"


def test_a_still_scene_is_rarely_looked_at_but_a_newcomer_is_noticed(run, checker, masked, monkeypatch):
    looks, find = [], checker.finder.find
    monkeypatch.setattr(checker.finder, "find", lambda image: looks.append(1) or find(image))
    [visit] = run((10.04, stage()), (5, stage((masked, 99, 48))))
    assert 0 <= visit.start - 10.04 <= 0.3
    assert visit.end > 14.7
    assert len(looks) < 25


def test_a_blurred_copy_shows_no_face_in_any_frame(run, bare, tmp_path):
    assert run((0.32, stage()), (0.04, stage((bare, 9))), (1, stage((bare, 199))), save=tmp_path / "out", blur=True)
    for _, image in read(tmp_path / "out/a.mp4"):
        for x in (9, 199):  # the eyes and nose, well inside the drawn box
            assert np.abs(np.diff(image[118:142, x + 48 : x + 80].astype(int), axis=1)).mean() < 2.5


def test_the_gate_opens_for_a_mask_and_closes_on_an_empty_zone(gate, masked):
    opens, closes = gate((1, stage()), (2, stage((masked, 99))), (1, stage()))
    assert 1.5 <= opens <= 2
    assert 3 <= closes <= 3.2


def test_the_gate_closes_when_a_bare_face_takes_the_place(gate, masked, bare):
    assert gate((2, stage((masked, 99))), (2, stage((bare, 99))))[1:] == [pytest.approx(2.1, abs=0.1)]


def test_a_face_that_may_be_anothers_is_read_afresh(gate, masked):
    _, closes, reopens, _ = gate((2, stage((masked, 99))), (2, stage((masked, 140))))
    assert closes <= 2.2
    assert reopens >= 2.5


@pytest.mark.parametrize("zone", [None, (0, 0, 290, 256)])
def test_everyone_near_must_pass_even_after_turning_away(gate, masked, bare, zone):
    alone = stage((masked, 10))
    _, closes, reopens, _ = gate((1, alone), (1, stage((masked, 10), (bare, 240))), (3, alone), zone=zone)
    assert closes <= 1.2
    assert reopens >= 3.8


def test_far_faces_and_those_outside_the_zone_neither_open_nor_block(gate, masked, bare):
    assert not gate((2, stage((masked, 99))), near=120)
    assert not gate((2, stage((masked, 240))), zone=(0, 0, 180, 256))
    assert gate((2, stage((masked, 10), (bare, 240, 56))), near=60)
    assert gate((2, stage((masked, 10), (bare, 240))), zone=(0, 0, 180, 256))


def test_a_gate_asks_for_a_medical_mask_unless_told_otherwise(gate, bare, landmarks):
    cloth = stage((paste.paste_mask(bare, landmarks, style=paste.MaskStyle((40, 30, 150), pleats=0)), 99))
    assert not gate((2, cloth))
    assert gate((2, cloth), policy="any")


def test_the_gate_closes_in_a_gap_between_frames(masked, checker, tmp_path):
    frames = [(time + 2 * (time > 2), image) for time, image in act((4, stage((masked, 99))))]
    events = watch(write(tmp_path / "a.mkv", frames), checker, gate=True)
    _, closes, reopens, _ = (event.time for event in events if isinstance(event, GateChange))
    assert closes <= 2.5
    assert reopens >= 4.5


def test_a_gate_refuses_a_model_that_never_saw_a_covering():
    checker = Checker()
    checker.reader.taught -= {"covered"}
    with pytest.raises(ModelError, match="covering"):
        watch("door.mp4", checker, gate=True)
