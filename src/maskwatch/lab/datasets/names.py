"""From the class names that data sets use to wears and kinds."""

import re
from collections.abc import Iterable

from maskwatch.core.errors import DataError
from maskwatch.core.words import KINDS, SEEN_WEARS, Kind, Wear

FACE = "face"
"""A face whose wear nobody labelled."""
SKIP = "skip"
"""Not a face."""
MEANINGS: dict[str, tuple[Wear | None, Kind | None]] = {
    **{wear: (wear, None) for wear in SEEN_WEARS},
    **{kind: (Wear.MASK, kind) for kind in KINDS},
    FACE: (None, None),
}
_USUAL = {
    Wear.MASK: "masks masked with_mask with_masks face_mask masked_face face_with_mask wearing_mask wear_mask has_mask "
    "have_mask mask_on correct_mask mask_correct correctly_masked proper_mask mask_weared_correct "
    "mask_worn_correctly with_mask_correct",
    Wear.NO_MASK: "no_masks without_mask without_masks unmasked unmask not_masked non_mask non_masked no_face_mask "
    "face_no_mask face_without_mask unmasked_face not_wearing_mask mask_off maskless bare",
    Wear.INCORRECT: "mask_weared_incorrect mask_weared_incorrectly mask_worn_incorrect mask_worn_incorrectly "
    "mask_wear_incorrect incorrect_mask mask_incorrect incorrectly_masked incorrectly_worn incorrectly_worn_mask "
    "face_with_mask_incorrect with_incorrect_mask with_mask_incorrect improper improper_mask wrong_mask",
    Wear.COVERED: "covered_face face_covered face_other_covering",
    Kind.SURGICAL: "surgical_mask mask_surgical procedural_mask",
    Kind.RESPIRATOR: "n95 n95_mask kn95 kn95_mask ffp2 ffp2_mask ffp3 n95_mask_with_valve",
    Kind.CLOTH: "cloth_mask mask_cloth fabric_mask",
    FACE: "faces",
}


def key(name: str) -> str:
    """`WithMask`, `with-mask` and `With mask` are one name. A name of signs alone stays as it is."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


KNOWN = {key(name): word for word in MEANINGS for name in (word, *_USUAL.get(word, "").split())}
"""The word for each usual name's key."""


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """The word for each name's key, from pairs such as `helmet=skip`."""
    mapping = {}
    for pair in pairs:
        name, equals, word = pair.rpartition("=")
        if not equals or not (meaning := (KNOWN | {SKIP: SKIP}).get(key(word))):
            raise DataError(f"--class takes NAME=WORD, not {pair!r}; the words are {', '.join(MEANINGS)} and {SKIP}")
        mapping[key(name)] = meaning
    return mapping
