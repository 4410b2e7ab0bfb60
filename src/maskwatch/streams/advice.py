"""What the person at a gate should do."""

from maskwatch.core.policy import Policy
from maskwatch.core.words import Verdict, Wear, Word
from maskwatch.streams.gate import Gate
from maskwatch.streams.tracks import Track


class Advice(Word):
    GO = "Go ahead"
    MASK = "Put on a mask"
    NOSE = "Cover your nose"
    HAND = "Take your hand away"
    MEDICAL = "A medical mask is needed"
    RESPIRATOR = "A respirator is needed"
    WAIT = "Hold still"
    CLOSER = "Come closer"
    IDLE = "Look at the camera"


_FOR_WEAR = {Wear.NO_MASK: Advice.MASK, Wear.INCORRECT: Advice.NOSE, Wear.COVERED: Advice.HAND}


def advise(gate: Gate, tracks: list[Track]) -> Advice:
    """While the gate is shut: speaks to the nearest of those who keep it so."""
    for track in sorted(gate.close, key=lambda track: -track.motion.height):
        wear, kind = track.evidence.settled
        if track.is_in_view and gate.policy.judge(wear, kind) is Verdict.FAIL:
            return _FOR_WEAR.get(wear, Advice.MEDICAL if gate.policy is Policy.MEDICAL else Advice.RESPIRATOR)
    if gate.someone:
        return Advice.WAIT
    return Advice.CLOSER if any(track.is_person and track.is_in_view for track in tracks) else Advice.IDLE
