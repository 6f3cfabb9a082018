"""Break long lines of Stan: comments between words, and code at its loosest operators."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial

COLUMNS = 99
_SHORTEST = 30  # of a first piece, unless nothing else is possible
# Stan's style guide breaks after a comma and before an operator. A lower cost is a better place.
_AFTER = {",": 0, "|": 0, "=": 6}
_BEFORE = {"?": 1, ":": 1, "||": 1, "&&": 1, "+": 2, "-": 2, "*": 4, ".*": 4, "/": 4, "./": 4}
_ELSEWHERE, _PER_BRACKET = 50, 5
_SENTENCE_END = re.compile(r"[.?!;] ")
_LONG_STRING = re.compile(r'"([^"]{60,})"')


def wrapped(code: str) -> str:
    return "".join(f"{piece}\n" for line in code.splitlines() for piece in _pieces(line))


def _pieces(line: str) -> list[str]:
    if len(line) <= COLUMNS:
        return [line]
    text = line.lstrip()
    margin = line.removesuffix(text)
    if text.startswith("//"):
        return _comment(text.removeprefix("//").lstrip(), margin)
    code, _, remark = text.partition("  // ")
    code = _LONG_STRING.sub(lambda found: _in_parts(found[1]), code)
    return [*_comment(remark, margin), *_code(code, margin)]


def _comment(text: str, margin: str) -> list[str]:
    """Between sentences, if that takes no more lines."""
    fill = partial(textwrap.wrap, width=max(COLUMNS - len(margin) - 3, _SHORTEST), break_on_hyphens=False)
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    lines = min([*(fill(text[:end]) + fill(text[end:]) for end in reversed(ends)), fill(text)], key=len)
    # A backslash at the end of a line would continue a comment in the C++ that Stan makes.
    return [f"{margin}// {line}".rstrip("\\ ") for line in lines]


def _in_parts(message: str) -> str:
    """`reject` joins its arguments."""
    return ", ".join(f'"{part}"' for part in textwrap.wrap(message, 55, drop_whitespace=False))


def _code(text: str, margin: str) -> Iterator[str]:
    indent, places, start = margin, list(_places(text)), 0
    while len(indent) + len(text) - start > COLUMNS and (later := [place for place in places if place[1] > start]):
        fitting = [(cost, at) for cost, at in later if len(indent) + at - start <= COLUMNS] or later[:1]
        _, end = min(fitting, key=lambda place: (place[1] - start < _SHORTEST, place[0], -place[1]))
        yield indent + text[start:end]
        indent, start = margin + "    ", end + 1
    yield indent + text[start:]


def _places(text: str) -> Iterator[tuple[int, int]]:
    """The cost and position of each space outside a string."""
    depth, quoted = 0, False
    for at, letter in enumerate(text):
        quoted ^= letter == '"'
        depth += {"(": 1, ")": -1, "[": 2, "]": -2}.get(letter, 0)
        if letter == " " and not quoted:
            before, after = text[:at].rpartition(" ")[2], text[at + 1 :].partition(" ")[0]
            cost = _AFTER.get("," if before.endswith(",") else before, _BEFORE.get(after, _ELSEWHERE))
            yield cost + _PER_BRACKET * depth, at
