"""Times calls as they run behind most kernels, which do not let the next one start early."""

import functools
from collections.abc import Sequence

import torch

from benchmarks.common.timing import Call, GraphTimer

# A kernel that spins for no cycles, so it does nothing but stand between two calls.
_SPACER = functools.partial(torch.cuda._sleep, 0)


class LoneTimer(GraphTimer):
    """Puts an empty kernel before each call, and takes that kernel's own time off."""

    def __init__(self, replays: int = 7) -> None:
        super().__init__(replays)
        self._spacer_times: dict[int, float] = {}

    def __call__(self, calls: Sequence[Call]) -> float:
        time_of = super().__call__
        if len(calls) not in self._spacer_times:
            self._spacer_times[len(calls)] = time_of([_SPACER] * len(calls))
        spaced = [functools.partial(_after_spacer, call) for call in calls]
        return time_of(spaced) - self._spacer_times[len(calls)]


def _after_spacer(call: Call) -> object:
    _SPACER()
    return call()
