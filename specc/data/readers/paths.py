"""The files that a path or a pattern means, and what each one has in the place of the pattern's `{name}`s."""

import glob
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from specc.data.spelling import quoted, tidy
from specc.errors import Span, SpeccError
from specc.words import did_you_mean, path_text

_NAME = re.compile(r"\{(\w+)\}")
_WILDCARD = re.compile(r"(\{\w+\}|\*\*/|\*+|\?|\[!?.[^\]]*\])")
_MOST_NAMES = 8  # more would make a search of the ways to divide a path slow


class Match(NamedTuple):
    path: Path
    names: dict[str, str]
    doubt: str = ""


def without_names(pattern: str) -> str:
    """With `*` for each `{name}`."""
    return re.sub(r"\**(?:\{\w+\}\**)+", "*", pattern)


def find_files(written: str, folder: Path) -> list[Match]:
    """The file itself if there is one; else the pattern's matches, with s2 before s10."""
    if os.path.lexists(folder / written):
        return [Match(folder / written, {})]
    pattern = os.path.expanduser(written.replace("\\", "/")).replace("\\", "/")  # noqa: PTH111
    path = folder / pattern
    if "\0" in pattern:
        raise SpeccError("a file's name cannot hold a null character")
    if os.path.lexists(path):
        return [Match(path, {})]
    if files := _glob(pattern, folder):  # braces may be part of a name
        return [Match(folder / file, {}) for file in files]
    if _NAME.search(pattern) and (matches := _with_names(pattern, folder)):
        return matches
    if re.search(r"[*?]", without_names(pattern)):
        raise SpeccError("no file matches this pattern", Span(str(path)))
    beside = glob.glob("*", root_dir=path.parent)  # noqa: PTH207
    raise SpeccError(f"there is no such file.{did_you_mean(path.name, beside[:2000])}", Span(str(path)))


def _glob(pattern: str, folder: Path) -> list[Path]:
    found = map(Path, glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    files = [file for file in found if (folder / file).is_file() and not file.name.startswith("~$")]  # Excel's locks
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(30), file.as_posix()), file))


def _with_names(pattern: str, folder: Path) -> list[Match]:
    place = Span(str(folder / pattern))
    if len(_NAME.findall(pattern)) > _MOST_NAMES:
        raise SpeccError(f"a pattern may have up to {_MOST_NAMES} names in braces.", place)
    if re.search(r"\{\w+\}[*{]|\*\{\w+\}", pattern):
        raise SpeccError("a {name} has no end beside another or beside *. Put the text that parts them between.", place)
    pattern = Path(pattern).as_posix()
    shortest, longest = _expression(pattern, "?"), _expression(pattern, "")
    matches, long_readings = [], []
    for file in _glob(without_names(pattern), folder):
        short, long = (each.fullmatch(file.as_posix()) for each in (shortest, longest))
        if short and long:  # not if a repeated name stands for two texts
            matches.append(Match(folder / file, _names(short, pattern)))
            long_readings.append(_names(long, pattern))
    return _with_doubts(matches, long_readings)


def _expression(pattern: str, laziness: str) -> re.Pattern[str]:
    """With the laziness `?` each name takes as little as it can, and otherwise as much."""
    parts, names = [], list(dict.fromkeys(_NAME.findall(pattern)))
    pieces = _WILDCARD.split(pattern)
    for at, piece in enumerate(pieces):
        if at % 2 == 0:
            parts.append(re.escape(piece))
        elif name := _NAME.fullmatch(piece):
            group = f"name{names.index(name[1])}"
            # In BIDS a label follows its key and a hyphen, and ends at the next underscore.
            is_bids = re.search(r"(^|[/_])(sub|ses|task|acq|run|dir|echo)-$", pieces[at - 1])
            letters = "[^/_]" if is_bids and pieces[at + 1].startswith("_") else "[^/]"
            parts.append(f"(?P={group})" if piece in pieces[:at] else f"(?P<{group}>{letters}*{laziness})")
        elif piece == "**/":
            parts.append("(?:.*/)?")
        elif piece.startswith("*"):
            parts.append((".*" if piece == "**" else "[^/]*") + ("" if laziness else "?"))
        else:
            parts.append("[^/]")  # glob has checked which letter it is
    return re.compile("".join(parts), re.DOTALL | (re.IGNORECASE if os.name == "nt" else 0))


def _names(found: re.Match[str], pattern: str) -> dict[str, str]:
    names = dict.fromkeys(_NAME.findall(pattern))
    return {name: path_text(text) for name, text in zip(names, found.groups(), strict=True)}


def _with_doubts(matches: list[Match], long_readings: list[dict[str, str]]) -> list[Match]:
    """A name is as short as it can be. That may be wrong where it takes two files for one subject's."""
    readings: dict[tuple[tuple[str, str], ...], list[tuple[Match, dict[str, str]]]] = defaultdict(list)
    for match, long in zip(matches, long_readings, strict=True):
        readings[tuple(match.names.items())].append((match, long))
    for (first, long), *others in readings.values():
        for name, short in first.names.items():
            if any(theirs[name] != long[name] for _, theirs in others):
                doubt = (
                    f"{first.path}: {{{name}}} was read as {quoted(tidy(short))}, as it was for {len(others)} more of "
                    f"the files, but it could be as long as {quoted(long[name])}. To settle that, write more of the "
                    "files' names in the pattern."
                )
                return [matches[0]._replace(doubt=doubt), *matches[1:]]
    return matches
