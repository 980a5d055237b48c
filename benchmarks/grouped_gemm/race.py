"""Compares products that are long enough to heat the GPU."""

import statistics

from benchmarks.common.timing import Call, GraphTimer


def race(timer: GraphTimer, rounds: int, *sides: list[Call]) -> list[float]:
    """The time of each list of calls. They take turns to go first, because a busy GPU lowers its clock."""
    times: list[list[float]] = [[] for _ in sides]
    order = list(zip(sides, times, strict=True))
    for _ in range(rounds):
        for calls, own_times in order:
            own_times.append(timer(calls) * len(calls))
        order.reverse()
    return [statistics.median(own_times) for own_times in times]
