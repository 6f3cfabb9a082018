"""Showing what a fit is doing: as bars in a terminal, and as an occasional line in a log."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

from specc.cli.output import progress_bars
from specc.phases import ADVICE, PHASES

_FIRST_LINE, _LONGEST_SILENCE = 15.0, 300.0  # seconds


class Watch(logging.Handler):
    """Follows the phases that a fit announces, and its chains' iterations."""

    def __init__(self, chains: int, iterations: int, bars: Callable[..., None] | None) -> None:
        super().__init__()
        self.phase, self.done, self.iterations, self.bars = "starting", [0] * chains, iterations, bars

    def emit(self, record: logging.LogRecord) -> None:
        self.phase = record.getMessage()
        self.iterations = getattr(record, "iterations", None) or self.iterations
        if self.bars:
            self.bars(0, sum(self.done), len(self.done) * self.iterations, name=self.phase)

    def advance(self, chain: int, done: int) -> None:
        self.done[chain] = done
        if self.bars:
            self.bars(0, sum(self.done))
            self.bars(1 + chain, done, self.iterations)

    def write_lines(self, finished: Event) -> None:
        began, pause = monotonic(), _FIRST_LINE
        while not finished.wait(pause):
            done, total = sum(self.done), len(self.done) * self.iterations
            count = f" ({done:,} of {total:,} iterations)" if done < total else ""
            print(f"After {monotonic() - began:.0f} s: {self.phase}{count}.", file=sys.stderr, flush=True)
            pause = min(2 * pause, _LONGEST_SILENCE)


@contextmanager
def watching_a_fit(chains: int, iterations: int) -> Iterator[Watch]:
    names = ["starting", *(f"chain {chain + 1}" for chain in range(chains))]
    with progress_bars(names, iterations) as bars:
        watch, finished, level = Watch(chains, iterations, bars), Event(), PHASES.level
        if bars:
            bars(0, 0, chains * iterations)
        else:
            Thread(target=watch.write_lines, args=[finished], daemon=True).start()
        ADVICE.addHandler(silence := logging.NullHandler())  # the command prints it last
        PHASES.addHandler(watch)
        PHASES.setLevel(logging.INFO)
        try:
            yield watch
        finally:
            finished.set()
            ADVICE.removeHandler(silence)
            PHASES.removeHandler(watch)
            PHASES.setLevel(level)
