"""Counts of visits over time, from the tallies that a trigger keeps."""

import json
from itertools import pairwise
from sqlite3 import Connection

from maskwatch.store.schema import QUARTER


def count(db: Connection, camera: str, edges: list[float]) -> list[tuple[int, int, int]]:
    """The passed, failed and unsure visits that began between each two edges, which lie on quarter hours."""
    spans = json.dumps(list(pairwise(int(edge // QUARTER) for edge in edges)))
    (counts,) = db.execute(
        """SELECT json_group_array((
                SELECT json_array(coalesce(sum(passed), 0), coalesce(sum(failed), 0), coalesce(sum(unsure), 0))
                FROM tallies WHERE camera = ? AND quarter >= json_extract(value, '$[0]')
                    AND quarter < json_extract(value, '$[1]')
            )) FROM json_each(?)""",
        (camera, spans),
    ).fetchone()
    return [(passed, failed, unsure) for passed, failed, unsure in json.loads(counts)]
