"""`maskwatch demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from maskwatch.cli.outputs import describe

CREDIT = "Photo: Eileen Collins, by NASA (public domain)."


def demo(
    save: Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where to save the picture.")] = Path(),
) -> None:
    """Judge a bundled photo, bare and with pasted masks."""
    import numpy as np

    from maskwatch import Checker, draw, read_photo
    from maskwatch.media import paste
    from maskwatch.media.drawing import put_tag
    from maskwatch.media.photos import SAMPLE
    from maskwatch.media.saving import save_copy

    checker, photo = Checker(), read_photo(SAMPLE)
    landmarks = np.array(checker.check(photo).faces[0].landmarks)
    pictures = {
        "As photographed": photo,
        "Mask pasted on properly": paste.paste_mask(photo, landmarks, paste.OVER_NOSE),
        "Mask pasted under the nose": paste.paste_mask(photo, landmarks, paste.UNDER_NOSE),
    }
    panels = []
    for title, picture in pictures.items():
        result = checker.check(picture)
        print(f"{title + ':':28}{', '.join(describe(face.to_record()) for face in result.faces) or 'no face'}")
        panels.append(draw(picture, result))
        put_tag(panels[-1], title, 0, len(picture), 24)
    save.mkdir(parents=True, exist_ok=True)
    path = save_copy(np.hstack(panels), save, "maskwatch-demo.jpg")
    print(f"\nThe masks are pasted on, not real. {CREDIT}\nSaved {path}")
