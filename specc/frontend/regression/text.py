"""A spec's text with each regression replaced by what it stands for."""

from specc.frontend.regression.expansion import Expander
from specc.syntax import Node, Parsed, format_spec


def expanded_text(expander: Expander) -> str:
    parsed = expander.parsed
    text = parsed.source.text
    edits = [(*_with_comments(parsed, node), f"\n{written}\n") for node, written in expander.texts]
    edits += [_new_column(parsed, table, column) for table, column in expander.joined]
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[done:start], new]
        done = end
    return format_spec("".join(pieces) + text[done:], parsed.source.file)


def _with_comments(parsed: Parsed, regression: Node) -> tuple[int, int]:
    """Its whole lines, and the comments right above, which the expansion has taken in."""
    lines, first = parsed.source.lines, regression.meta.line
    while first - 1 in parsed.comments and lines[first - 2].lstrip().startswith("#"):
        first -= 1
    if any(node.data == "model" and node.meta.line == first - 1 for node in parsed.tree.children):
        first = regression.meta.line  # those are about the model
    return sum(len(line) + 1 for line in lines[: first - 1]), len("\n".join(lines[: regression.meta.end_line]))


def _new_column(parsed: Parsed, table: Node, column: str) -> tuple[int, int, str]:
    """Before the closing brace: on a line of its own if the brace has one."""
    brace = table.children[3].meta.end_pos - 1
    before = parsed.source.text[:brace].rstrip(" \t")
    if before.endswith("\n"):
        return brace, brace, f"{column}\n"
    return brace, brace, f" {column}," if before.endswith(",") else f", {column}"
