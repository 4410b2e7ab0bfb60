"""What can be trained. This list needs no library, so `train --help` can show it anywhere."""

from dataclasses import dataclass


@dataclass(frozen=True)
class System:
    """What `train` calls a recipe: one network, or several that are trained in turn."""

    summary: str
    parts: str
    """Each network's `Recipe` in this package, as `module.Class`, with spaces between."""


SYSTEMS = {
    "finder": System("The engine's own face finder", "finder.FinderRecipe"),
    "reader": System("The engine's own reader; learns from the finder's mistakes", "reader.ReaderRecipe"),
}
