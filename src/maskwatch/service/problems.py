"""What is wrong now, for the log, the dashboard and monitors."""

import logging

log = logging.getLogger(__name__)


class Problems:
    """The latest fault of each part. A change is logged once, however often it is reported."""

    def __init__(self) -> None:
        self._faults: dict[str, str] = {}

    def report(self, part: str, fault: object | None) -> None:
        """None says that the part works."""
        if fault is None:
            if self._faults.pop(part, None):
                log.info("%s: working again", part)
        elif self._faults.get(part) != str(fault):
            self._faults[part] = str(fault)
            log.warning("%s: %s", part, fault)

    def current(self) -> dict[str, str]:
        return self._faults.copy()
