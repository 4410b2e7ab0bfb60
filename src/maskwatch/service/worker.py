"""A thread that does one job, again and again."""

import logging
import threading
from abc import ABC, abstractmethod

from maskwatch.core.errors import MaskwatchError
from maskwatch.service.problems import Problems

FIRST_WAIT, LONGEST_WAIT = 0.5, 5.0

log = logging.getLogger(__name__)


class Worker(ABC):
    """Repeats `step` until stopped. A failure is reported as a problem, and tried again after a growing wait."""

    def __init__(self, part: str, problems: Problems) -> None:
        self.part, self.problems = part, problems
        self.stopping, self._woken = threading.Event(), threading.Event()
        self._wait = FIRST_WAIT
        self.thread = threading.Thread(target=self._run, name=part, daemon=True)

    @abstractmethod
    def step(self) -> float:
        """Does what is due, and returns the seconds until more may be."""

    def finish(self) -> None:  # noqa: B027 (most have nothing to finish)
        """Runs on the thread as it ends."""

    def failed(self, fault: str) -> None:
        self.problems.report(self.part, fault)

    def recovered(self) -> None:
        self._wait = FIRST_WAIT
        self.problems.report(self.part, None)

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping.set()
        self.wake()

    def _run(self) -> None:
        while not self.stopping.is_set():
            self._woken.clear()
            try:
                wait = self.step()
            except Exception as error:
                expected = isinstance(error, MaskwatchError)
                fault = str(error) if expected else f"unexpected {type(error).__name__}: see the log"
                if not expected and self.problems.current().get(self.part) != fault:
                    log.exception("%s failed", self.part)
                self.failed(fault)
                wait, self._wait = self._wait, min(2 * self._wait, LONGEST_WAIT)
            if not self.stopping.is_set():
                self._woken.wait(wait)
        try:
            self.finish()
        except MaskwatchError as error:
            self.failed(str(error))
