"""Emitted Python as ruff lays it out by default, with long comments and docstrings wrapped to the same width."""

import ast
import re
import subprocess
import textwrap
import tokenize
from io import StringIO

from specc.codegen.writer import parsed

_COLUMNS = 88
# Unused imports and names, the order of imports, and `0 < x`. A call whose result goes unused is still made.
_TIDYING = ("--fix-only", "--unsafe-fixes", "--select", "F401,F841,RUF059,I001,SIM300")
# Without `src`, a folder called pymc in the working directory would change the order of imports.
_OWN_MODULES = ("--config", "src = []", "--config", "lint.isort.known-first-party = ['model', 'prepare']")


def laid_out(source: str) -> str:
    source = _wrap_comments(_wrap_docstrings(source))
    source = _ruff(_ruff(source, "check", *_TIDYING, *_OWN_MODULES), "format")
    return _wrap_comments(source, trailing=False)  # those in brackets may have moved to the right


def _ruff(source: str, *arguments: str) -> str:
    from ruff import find_ruff_bin

    command = [find_ruff_bin(), *arguments, "--isolated", "--no-cache", "--quiet", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout.decode()


def _wrapped(text: str, margin: str, width: int = _COLUMNS) -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=margin, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
    )


def _wrap_comments(source: str, trailing: bool = True) -> str:
    """With `trailing`, a comment that makes its line too long moves above it."""
    lines = source.split("\n")
    tokens = tokenize.generate_tokens(StringIO(source).readline)
    comments = {token.start[0] - 1: token.start[1] for token in tokens if token.type == tokenize.COMMENT}
    for row, column in comments.items():
        line = lines[row]
        code, margin = line[:column].rstrip(), line[: len(line) - len(line.lstrip())] + "# "
        if len(line) <= _COLUMNS or (code and not trailing):
            continue
        pieces = _wrapped(line[column + 1 :].strip(), margin)
        goes_on = not code and row + 1 in comments and re.match(rf"{margin}\w+\b(?!:)", lines[row + 1])
        if goes_on and len(pieces) > 1 and not line.endswith((".", ":", "!", "?")):  # so does its sentence
            lines[row + 1] = f"{pieces.pop()} {lines[row + 1].removeprefix(margin)}"
        lines[row] = "\n".join([*pieces, code] if code else pieces)
    return "\n".join(lines)


def _wrap_docstrings(source: str) -> str:
    lines = source.split("\n")
    owners = (n for n in ast.walk(parsed(source)) if isinstance(n, ast.Module | ast.ClassDef | ast.FunctionDef))
    docstrings = [owner.body[0] for owner in owners if ast.get_docstring(owner)]
    for docstring in sorted(docstrings, key=lambda node: -node.lineno):
        rows, indent = slice(docstring.lineno - 1, docstring.end_lineno), " " * docstring.col_offset
        text = "\n".join(lines[rows])
        if max(map(len, lines[rows])) > _COLUMNS and text.endswith('"""'):
            filled = "\n\n".join(_filled(paragraph, indent) for paragraph in text[:-3].rstrip().split("\n\n"))
            if "\n" not in filled:  # the formatter would put the closing quotes back on that line
                filled = "\n".join(_wrapped(filled.strip(), indent, _COLUMNS - 16))
            lines[rows] = [f'{filled}\n{indent}"""']
    return "\n".join(lines)


def _filled(paragraph: str, indent: str) -> str:
    """One that has indented lines, such as a formula, stays as it is."""
    lines = paragraph.split("\n")
    if max(map(len, lines)) <= _COLUMNS or any(line.startswith(f"{indent} ") for line in lines):
        return paragraph
    return "\n".join(_wrapped(" ".join(paragraph.split()), indent))
