"""From pictures to tracks: finds faces, ties them to tracks, and reads those that need it."""

import itertools

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.rules import Rules
from maskwatch.streams.evidence import Evidence, Reading
from maskwatch.streams.tracker import Motion, assign
from maskwatch.streams.tracks import Track
from maskwatch.vision.checker import Checker

FAINT = 0.6
"""A box with this share of the least score can continue a person's track, though not start one."""
REST_SECONDS, REST_IOU = 0.35, 0.6
"""A face that is steady and where it was expected is read only this often."""
CROSSING = 0.2
"""Two faces that overlap by this IoU may have swapped tracks."""


class Follower:
    """Holds one view's tracks. Boxes are in the frame's pixels, whatever the size of the picture looked at."""

    def __init__(self, checker: Checker, rules: Rules, keeps_views: bool = False) -> None:
        self.checker, self.rules, self.keeps_views = checker, rules, keeps_views
        self.tracks: list[Track] = []
        self.numbers = itertools.count(1)

    @property
    def is_steady(self) -> bool:
        """Whether everyone is in view, settled and slow."""
        return all(
            track.is_settled and np.hypot(*track.motion.velocity) < 1.5 * track.motion.height for track in self.tracks
        )

    def look(self, picture: Pixels, scale: float, zone: Floats, time: float, cut: bool) -> None:
        """`scale` is the frame's size over the picture's; after a `cut`, any face may be someone new."""
        xyxy, found = self.checker.finder.find(picture)
        touching = boxes.shared_areas(xyxy * scale, zone[None])[:, 0] > 0
        xyxy, found = xyxy[touching] * scale, found[touching]
        least = FAINT * self.checker.min_score
        readings = self._read(picture, scale, xyxy, self.checker.needs(found, least), time, cut or self.rules.gate)
        scores = self.checker.score(found, np.array([reading.face for reading in readings]))
        kept = self.checker.sift(xyxy, scores, least)
        xyxy, scores, readings = xyxy[kept], scores[kept], [readings[i] for i in kept]
        margins = scores - self.checker.min_score
        handicaps = np.array([0 if track.is_person else 0.5 for track in self.tracks])[:, None] + 0.5 * (margins < 0)
        pairs = assign([track.motion for track in self.tracks], xyxy, time, handicaps)
        crossing = (boxes.iou(xyxy, xyxy) > CROSSING).sum(1) > 1
        for track in self.tracks:
            track.misses += 1
        for i, (box, reading) in enumerate(zip(xyxy, readings, strict=True)):
            if i in pairs and (margins[i] >= 0 or self.tracks[pairs[i]].is_person):
                track = self.tracks[pairs[i]]
                jumped = track.motion.correct(box, time) or cut
                if jumped or crossing[i] or track.misses > 1:
                    track.unbroken_since = time
                if reading.time == time:
                    track.evidence.add(reading, track.motion.height, afresh=jumped)
            elif margins[i] >= 0 and reading.time == time:
                track = Track(
                    Motion(box, time), Evidence(self.checker.reader.name, self.rules.policy, reading), time, 0
                )
                self.tracks.append(track)
            else:
                continue
            track.misses, track.score = 0, float(scores[i])
            if self.keeps_views and reading.time == time and reading.landmarks is not None and not crossing[i]:
                track.album.offer(picture, reading.landmarks, (box[3] - box[1]) / scale, track.score, time)
            if not track.is_person:
                track.sightings, track.credit = track.sightings + 1, track.credit + float(margins[i])
            if track.is_person and not track.number and boxes.centred_in(box, zone):
                track.number = next(self.numbers)

    def _read(
        self, picture: Pixels, scale: float, xyxy: Floats, needs: Floats, time: float, all_afresh: bool
    ) -> list[Reading]:
        """A reading for each box: its track's last, where that still serves."""
        readings: dict[int, Reading] = {}
        resting = [
            track for track in self.tracks if track.is_settled and time - track.evidence.last.time < REST_SECONDS
        ]
        if resting and not all_afresh:
            overlaps = boxes.iou(xyxy, np.array([track.motion.at(time) for track in resting]))
            readings = {i: resting[j].evidence.last for i, j in np.argwhere(overlaps > REST_IOU).tolist()}
        if unread := [i for i in range(len(xyxy)) if i not in readings]:
            read = self.checker.reader.read_candidates(picture, xyxy[unread] / scale, needs[unread])
            readings |= {
                i: Reading(time, float(read.face[n]), read.wear[n], read.kind[n], read.landmarks[n])
                for n, i in enumerate(unread)
            }
        return [readings[i] for i in range(len(xyxy))]

    def hold(self, time: float) -> None:
        """Nothing has moved, so everyone is where they were."""
        for track in self.tracks:
            track.motion = Motion(track.motion.xyxy, time)

    def release(self, time: float | None) -> list[Track]:
        """Takes out the tracks that are over by `time`, or all of them, and gives those that were people's."""
        over = [track for track in self.tracks if time is None or track.is_over(time)]
        self.tracks = [track for track in self.tracks if track not in over]
        return sorted((track for track in over if track.number), key=lambda track: track.number)
