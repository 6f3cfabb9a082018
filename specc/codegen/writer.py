"""Indented source text."""

import ast
import json
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from specc.words import printable

WIDTH = 110
_parsing = Lock()  # early versions of Python 3.11 can fail if two threads parse at once
ATOM = 100
TUNED = "This is the tuned program, which a fit runs. It is not for LOO or prediction."


class Code(NamedTuple):
    """An expression and how tightly it binds."""

    text: str
    level: int = ATOM

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def one_line(text: str) -> str:
    """Text that can neither end the comment it is put in, nor continue it on the next line."""
    return printable(text).rstrip("\\ ")


def quoted(text: str) -> str:
    """A Python string literal."""
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


class Writer:
    def __init__(self, indent: str, comment_mark: str) -> None:
        self.indent, self.comment_mark = indent, comment_mark
        self.lines: list[str] = []
        self.depth = 0

    def line(self, text: str = "", remark: str = "") -> None:
        tail = f"  {self.comment_mark} {one_line(remark)}" if remark else ""
        self.lines.append(self.indent * self.depth + text + tail if text else "")

    def wrapped(self, text: str) -> None:
        """A line that may be broken at any space: it holds no string, and its language or brackets allow it."""
        margin = self.indent * self.depth
        pieces = textwrap.wrap(
            text, WIDTH - len(margin), subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        self.lines.extend(margin + piece for piece in pieces)

    def comment(self, text: str) -> None:
        for line in text.splitlines():
            self.line(f"{self.comment_mark} {one_line(line)}".rstrip())

    def gap(self) -> None:
        if self.lines and self.lines[-1] and not self.lines[-1].endswith(("{", ":")):
            self.line()

    @contextmanager
    def block(self, opening: str, closing: str = "") -> Iterator[None]:
        self.line(opening)
        self.depth += 1
        yield
        self.depth -= 1
        if closing:
            self.line(closing)

    def text(self) -> str:
        return "".join(line + "\n" for line in self.lines)


@cache
def _functions(path: Path) -> dict[str, tuple[str, set[str]]]:
    source = path.read_text(encoding="utf-8")
    lines = source.splitlines()
    return {
        node.name: (
            "\n".join(lines[node.lineno - 1 : node.end_lineno]),
            {part.id for part in ast.walk(node) if isinstance(part, ast.Name)},
        )
        for node in parsed(source).body
        if isinstance(node, ast.FunctionDef)
    }


def parsed(source: str) -> ast.Module:
    with _parsing:
        return ast.parse(source)


def copied_functions(path: Path, used_by: str) -> list[str]:
    """The source of those functions of a file that some code calls, directly or not. The file is not imported."""
    functions = _functions(path)
    wanted = {part.id for part in ast.walk(parsed(used_by)) if isinstance(part, ast.Name)}
    for name in reversed(functions):  # a function comes after those it calls
        if name in wanted:
            wanted |= functions[name][1]
    return [source for name, (source, _) in functions.items() if name in wanted]


def function_names(path: Path) -> Iterable[str]:
    return _functions(path).keys()
