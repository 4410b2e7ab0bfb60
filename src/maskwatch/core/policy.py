"""What a site asks people to wear."""

from maskwatch.core.words import Kind, Verdict, Wear, Word


class Policy(Word):
    """Which properly worn masks pass."""

    ANY = "any"
    MEDICAL = "medical"
    RESPIRATOR = "respirator"

    def judge(self, wear: Wear, kind: Kind | None) -> Verdict:
        """The verdict on one face. Doubt is never a pass."""
        if wear is not Wear.MASK:
            return Verdict.UNSURE if wear is Wear.UNSURE else Verdict.FAIL
        if self is Policy.ANY:
            return Verdict.PASS
        if kind is None:
            return Verdict.UNSURE
        accepted = kind is Kind.RESPIRATOR or (kind is Kind.SURGICAL and self is Policy.MEDICAL)
        return Verdict.PASS if accepted else Verdict.FAIL

    def as_default(self, gate: bool) -> "Policy":
        """What a camera that names no policy takes from this one. A gate must be told to take any mask."""
        return Policy.MEDICAL if gate and self is Policy.ANY else self
