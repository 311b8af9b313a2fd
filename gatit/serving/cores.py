"""How many threads a replica should compute with."""

import time
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_LOOKS = 1


class _Look(NamedTuple):
    at: float
    others_seconds: float
    """CPU time that all other processes have had."""


class FreeCores:
    """A lone replica takes every core, and gives way to the proxy, other replicas and other programs.

    Torch's threads wait for each other after every operation, so one that shares its core stalls them all.
    """

    def __init__(self, most: int) -> None:
        self._most = self._count = max(1, most)
        self._last = _look()

    def count(self) -> int:
        if time.monotonic() - self._last.at >= _SECONDS_BETWEEN_LOOKS:
            last, self._last = self._last, _look()
            taken = (self._last.others_seconds - last.others_seconds) / (self._last.at - last.at)
            self._count = max(1, min(self._most, round((psutil.cpu_count() or 1) - taken)))
        return self._count


def _look() -> _Look:
    times = psutil.cpu_times()
    return _Look(time.monotonic(), times.user + times.nice + times.system - time.process_time())
