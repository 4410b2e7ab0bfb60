"""Weighing one face's readings over time."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from maskwatch.core.boxes import Floats
from maskwatch.core.policy import Policy
from maskwatch.core.words import Kind, Verdict, Wear

WEAR_MEMORY, KIND_MEMORY = 0.2, 0.8
"""Seconds over which readings are averaged. Wear changes in a moment; a mask's kind does not."""
SETTLE_SECONDS, SETTLE_READINGS = 0.18, 3
CLEAR_HEIGHT = 48
"""Readings of a smaller face are noisier, so they are averaged for longer."""

State = tuple[Wear, Kind | None]
Namer = Callable[[Floats, Floats], State]
DOUBT: State = (Wear.UNSURE, None)


@dataclass(frozen=True)
class Reading:
    """The reader's probabilities for one face at one time."""

    time: float
    face: float
    wear: Floats
    kind: Floats
    landmarks: Floats | None = None
    """In the pixels of the picture that was read."""


class Evidence:
    """Settles on what a face wears once the running average has said the same for a while, and times its breaches."""

    def __init__(self, name: Namer, policy: Policy, first: Reading) -> None:
        self.name, self.policy = name, policy
        self.last, self.wear, self.kind = first, first.wear, first.kind
        self.settled, self.leaning = DOUBT, name(first.wear, first.kind)
        self.since = self.counted = first.time
        self.agreeing = 1
        self.verdicts: set[Verdict] = set()
        self.breach_seconds = 0.0

    @property
    def is_steady(self) -> bool:
        return self.leaning == self.settled != DOUBT

    def add(self, reading: Reading, height: float, afresh: bool = False) -> None:
        """`afresh` forgets the average, for a face that may be another's."""
        seconds = (reading.time - self.last.time) * min(1, height / CLEAR_HEIGHT)
        wear_share = 1 if afresh else 1 - math.exp(-seconds / WEAR_MEMORY)
        had_mask = self.leaning[0] in (Wear.MASK, Wear.INCORRECT)  # what is read of a kind without a mask means nothing
        kind_share = 1 if afresh or not had_mask else max(1 - math.exp(-seconds / KIND_MEMORY), 1 / (self.agreeing + 1))
        self.last = reading
        self.wear = self.wear + wear_share * (reading.wear - self.wear)
        self.kind = self.kind + kind_share * (reading.kind - self.kind)
        state = self.name(self.wear, self.kind)
        if self._gist(state) != self._gist(self.leaning) or afresh:
            self.count_until(reading.time)
            self.since, self.agreeing = reading.time, 0
        self.leaning, self.agreeing = state, self.agreeing + 1
        if (
            state[0] is not Wear.UNSURE
            and self.agreeing >= SETTLE_READINGS
            and reading.time - self.since >= SETTLE_SECONDS
        ):
            self.settled = state
            self.verdicts.add(self.policy.judge(*state))
            self.count_until(reading.time)

    def _gist(self, state: State) -> tuple[Wear, Verdict]:
        """A kind that wavers without changing the verdict must not keep a mask from settling."""
        return state[0], self.policy.judge(*state)

    def count_until(self, time: float) -> None:
        """Puts the time not yet counted down to the settled state. So a change counts from when it began to show."""
        if self.policy.judge(*self.settled) is Verdict.FAIL:
            self.breach_seconds += time - self.counted
        self.counted = time

    def verdict(self, grace: float) -> Verdict:
        """Of the whole stay."""
        if Verdict.PASS in self.verdicts:
            return Verdict.FAIL if self.breach_seconds > grace else Verdict.PASS
        return Verdict.FAIL if Verdict.FAIL in self.verdicts else Verdict.UNSURE
