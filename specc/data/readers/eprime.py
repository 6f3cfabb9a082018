"""E-Prime's text log, as the table that E-DataAid would make of it; and the mark of E-DataAid's own export.

A log has a frame of attributes for each trial, block and session, and a frame follows those that it contains.
The table has a row for each frame that contains no other, with the attributes of the frames around it.
"""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from specc.data.readers.records import NamedRows
from specc.data.sheet import Sheet, Wanted, check_cell_count, tally
from specc.data.spelling import loose
from specc.errors import Span, SpeccError

_DEEPEST = 10  # E-Prime's own limit
_LEVEL_NAMES = ("Session", "Block", "Trial", "SubTrial")


def looks_like_a_log(text: str) -> bool:
    return re.match(r"\s*\*\*\* Header Start \*\*\*[ \t]*[\r\n]", text) is not None


def flag_lines(head: Sequence[str]) -> int:
    """An export for E-Prime's own use has each column's type, role and level above the header."""
    return 3 if len(head) > 3 and head[1].startswith("EXPNAME\t") and head[3].strip() else 0


@dataclass(eq=False)
class _Frame:
    level: int
    line: int
    values: dict[str, str] = field(default_factory=dict)
    inside: list["_Frame"] = field(default_factory=list)


def read_log(text: str, file: str, wanted: Wanted) -> Sheet:
    log = _Log(file)
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        log.read(number, line.strip())
    log.end_session()
    paths = [path for session in log.sessions for path in _paths(session) if len(path) > 1]
    if not paths:
        raise SpeccError("this E-Prime log has no finished trial. Leave the file out.", Span(file))
    check_cell_count(len(paths), len(log.levels_of), file)
    for frame in {frame for path in paths for frame in path}:
        _add_long_names(frame, log, wanted)

    records = NamedRows(file, wanted)
    for path in paths:
        records.add(path[-1].line, {name: value for frame in path for name, value in frame.values.items()})
    named = [name for name in records.columns if loose(name) in wanted.keys]
    logged_at = {loose(name): np.array([_line_of(name, path) for path in paths]) for name in named}
    set_aside = tally({"unfinished frame": log.unfinished}, file)
    return replace(records.sheet("E-Prime log"), set_aside=set_aside, logged_at=logged_at)


def _add_long_names(frame: _Frame, log: "_Log", wanted: Wanted) -> None:
    """`Procedure[Block]`, for a name that several levels have. A crash may have left only one, so also if asked for."""
    suffix = f"[{log.level_name(frame.level)}]"
    is_asked = any(key.endswith(suffix.casefold()) for key in wanted.keys)
    for name, value in list(frame.values.items()):
        if len(log.levels_of[name]) > 1 or (is_asked and loose(name + suffix) in wanted.keys):
            frame.values[name + suffix] = value


def _line_of(name: str, path: list[_Frame]) -> int:
    """That of the frame which gives this row its value."""
    return next((frame.line for frame in reversed(path) if frame.values.get(name)), path[-1].line)


def _paths(frame: _Frame) -> Iterator[list[_Frame]]:
    """From this frame down to each that contains no other."""
    if not frame.inside:
        yield [frame]
    for inner in frame.inside:
        yield from ([frame, *path] for path in _paths(inner))


class _Log:
    def __init__(self, file: str) -> None:
        self.file = file
        self.sessions: list[_Frame] = []  # several, if logs were pasted together
        self.waiting: list[_Frame] = []  # for the frame that contains them
        self.open: _Frame | None = None
        self.level = 0
        self.level_names: list[str] = []
        self.levels_of: dict[str, set[int]] = defaultdict(set)
        self.unfinished: list[int] = []

    def level_name(self, level: int) -> str:
        names = [*self.level_names, *_LEVEL_NAMES[len(self.level_names) :]]
        return names[level - 1] if level <= len(names) else f"LogLevel{level}"

    def read(self, number: int, line: str) -> None:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if line.endswith("*** Header Start ***"):  # a byte-order mark may come before it
            self.end_session()
            self.open, self.level_names = _Frame(1, number), []
            self.sessions.append(self.open)
        elif line == "*** Header End ***":
            self.open = None
        elif line == "*** LogFrame Start ***":
            if self.open or not self.level:
                cause = "the frame before it has no end" if self.open else "no line 'Level:' stands above it"
                raise SpeccError(f"this frame cannot be placed, because {cause}.", Span(self.file, number))
            self.open, self.level = _Frame(self.level, number), 0
        elif line == "*** LogFrame End ***" and self.open and self.open is not self.sessions[-1]:
            self._close(self.open)
            self.open = None
        elif self.open is None and name == "Level" and re.fullmatch("[0-9]{1,2}", value) and int(value) <= _DEEPEST:
            self.level = int(value)
        elif self.open and name == "LevelName":
            self.level_names = [*self.level_names, value][:_DEEPEST]
        elif self.open and colon:
            self.open.values[name] = value
            self.levels_of[name].add(self.open.level)

    def _close(self, frame: _Frame) -> None:
        if frame.level == 1:
            self.sessions[-1].values |= frame.values
            return
        while self.waiting and self.waiting[-1].level > frame.level:
            frame.inside.append(self.waiting.pop())
        frame.inside.reverse()
        self._number(frame.inside)
        self.waiting.append(frame)

    def end_session(self) -> None:
        """After a crash, the last trials have no block."""
        if self.open:
            self.unfinished.append(self.open.line)
        if self.sessions:
            self.sessions[-1].inside = self.waiting
            self._number(self.waiting)
        self.open, self.waiting = None, []

    def _number(self, frames: list[_Frame]) -> None:
        """The columns `Block` and `Trial` count the frames within the one around them."""
        counts: Counter[int] = Counter()
        for frame in frames:
            counts[frame.level] += 1
            frame.values.setdefault(self.level_name(frame.level), str(counts[frame.level]))
