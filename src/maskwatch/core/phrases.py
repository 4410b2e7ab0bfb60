"""Records in plain words."""

from maskwatch.core.results import Record
from maskwatch.core.words import Wear

_WEARS = {
    Wear.MASK: "mask, kind unsure",
    Wear.INCORRECT: "mask worn incorrectly",
    Wear.NO_MASK: "no mask",
    Wear.COVERED: "covered",
    Wear.UNSURE: "cannot tell",
}


def wearing(record: Record) -> str:
    """What a face or visit wears."""
    return f"{record['kind']} mask" if record["kind"] and record["wear"] == Wear.MASK else _WEARS[record["wear"]]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float, decimals: int) -> str:
    """Only the whole is 100%, so a failure is never rounded away."""
    return f"{min(share, 1 - 0.01 / 10**decimals):.{decimals}%}" if share < 1 else "100%"


def clock(seconds: float) -> str:
    """A time as 01:05.3, or 2:01:05 past an hour."""
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{int(minutes // 60)}:{int(minutes % 60):02}:{rest:04.1f}".removeprefix("0:").removesuffix(".0")
