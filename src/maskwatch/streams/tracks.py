"""One face, followed from its first sighting to its visit."""

from dataclasses import dataclass, field

from maskwatch.core.events import Visit
from maskwatch.core.results import Face
from maskwatch.streams.album import Album, Identifier
from maskwatch.streams.evidence import Evidence
from maskwatch.streams.tracker import Motion

LOST_SECONDS, GHOST_SECONDS = 2.0, 0.35
"""How long a track outlives its last sighting: a person's, and one that is not yet known to be a person's."""
CONFIRM_SIGHTINGS, CONFIRM_CREDIT = 3, 0.6
"""A track is a person's after this many clear sightings whose scores pass the least by this much in all."""


@dataclass(eq=False)
class Track:
    """`number` is 0 until the track is known to be a person's and has been centred in the zone."""

    motion: Motion
    evidence: Evidence
    start: float
    score: float
    number: int = 0
    sightings: int = 0
    credit: float = 0
    misses: int = 0
    """Looks since the last sighting."""
    unbroken_since: float = 0
    """Since when it has surely been the same face."""
    album: Album = field(default_factory=Album)

    @property
    def is_person(self) -> bool:
        return self.sightings >= CONFIRM_SIGHTINGS and self.credit >= CONFIRM_CREDIT

    @property
    def is_in_view(self) -> bool:
        """The finder may miss a face once."""
        return self.misses < 2

    @property
    def is_settled(self) -> bool:
        """A person, seen at the last look, whose readings agree."""
        return self.is_person and not self.misses and self.evidence.is_steady

    def is_over(self, time: float) -> bool:
        return not self.is_in_view and time - self.motion.time > (LOST_SECONDS if self.is_person else GHOST_SECONDS)

    def face(self, time: float) -> Face:
        """How to show it at a time."""
        x1, y1, x2, y2 = map(round, self.motion.at(time).tolist())
        wear, kind = self.evidence.settled
        return Face((x1, y1, x2, y2), self.score, wear, kind, self.evidence.policy.judge(wear, kind), track=self.number)

    def finish(self, grace: float, identifier: Identifier | None) -> Visit:
        evidence, end = self.evidence, self.motion.time
        evidence.count_until(end)
        start, breach = round(self.start, 3), round(evidence.breach_seconds, 3)
        verdict, person = evidence.verdict(grace), self.album.name(identifier)
        return Visit(self.number, start, round(end, 3), *evidence.settled, verdict, breach, person)
