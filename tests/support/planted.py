"""Backends with a fault planted in them."""

import re
from dataclasses import replace

from specc.plugins import Backend, find_backend


class Edited(Backend):
    """Stan, with a regular expression replaced in the emitted program."""

    def __init__(self, pattern, replacement):
        self.stan = find_backend("stan")
        self.dialect, self.engines = self.stan.dialect, self.stan.engines
        self.pattern, self.replacement = pattern, replacement

    def emit(self, program):
        emitted = self.stan.emit(program)
        edited = re.sub(self.pattern, self.replacement, emitted.files[emitted.main])
        return replace(emitted, files=emitted.files | {emitted.main: edited})

    def load(self, program, emitted, inputs, engine):
        return self.stan.load(program, emitted, inputs, engine)

    def version(self, engine):
        return self.stan.version(engine)


class EditedReadable(Edited):
    """The same, in the readable program alone."""

    def __init__(self, pattern, replacement):
        super().__init__(pattern, replacement)
        self.readable_dialect = self.stan.readable_dialect

    def emit(self, program):
        return super().emit(program) if program.readable else self.stan.emit(program)
