"""How many threads grow each iteration of a small fit.

A small tree's steps take microseconds, as does passing their results between distant cores. So
fewer threads may be quicker, and only the clock can tell. The trees are the same in any case.
"""

from collections.abc import Generator
from statistics import median

Pace = Generator[int, float, None]  # yields each iteration's threads, and takes its seconds

# An iteration that takes this many seconds keeps all threads busy.
LONG_ITERATION = 2e-3
# Numbers of iterations: those that are timed, and the most between two trials.
_TIMED, _LONGEST_WAIT = 4, 128
# A trial ends at once if it is this many times as slow.
_HOPELESS = 1.3


def _timed(n_threads: int, n_iterations: int) -> Generator[int, float, float]:
    seconds = []
    for _ in range(n_iterations):
        seconds.append((yield n_threads))
    return median(seconds[-_TIMED:])


def _tried(n_threads: int, usual: float) -> Generator[int, float, float]:
    yield n_threads  # wakes the threads, and touches new memory
    if (first := (yield n_threads)) > _HOPELESS * usual:
        return first
    return (yield from _timed(n_threads, _TIMED))


def thread_counts(most: int, *, is_alone: bool = True) -> Pace:
    """Now and then try half or twice as many threads, and less often after a trial that fails.

    Shards keep all threads: a change opens a new booster, which they must all do together.
    """
    n_threads, wait, goes_down = most, 2 * _TIMED, True
    while True:
        seconds = yield from _timed(n_threads, wait)
        while is_alone and most > 1 and (n_threads < most or seconds < LONG_ITERATION):
            goes_down = n_threads == most or (goes_down and n_threads > 1)
            rival = (n_threads + 1) // 2 if goes_down else min(2 * n_threads, most)
            if (its_seconds := (yield from _tried(rival, seconds))) >= seconds:
                wait, goes_down = min(3 * wait, _LONGEST_WAIT), not goes_down
                break
            n_threads, seconds, wait = rival, its_seconds, 2 * _TIMED
