"""A stand-in for a series of fits, which workers can import."""

import os
from dataclasses import dataclass

from specc.seeds import stream


@dataclass(frozen=True)
class Numbers:
    identity: str = "numbers"
    failing: tuple = ()
    fatal: bool = False

    def label(self, index):
        return f"number {index}"

    def run(self, seed, index):
        if index in self.failing:
            if self.fatal:
                os._exit(1)
            raise ArithmeticError("no luck")
        return {"value": stream(seed, self.identity, index).random(), "process": os.getpid()}
