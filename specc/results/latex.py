"""Users' text as LaTeX that only prints it."""

import re
import unicodedata
from collections.abc import Iterable

NAME_WIDTH = 28  # letters that a column of names has room for, beside a summary's numbers
_SPECIAL = {
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    "…": r"\ensuremath{\ldots}",
    "−": r"\ensuremath{-}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\textquotedbl{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau upsilon phi chi psi omega"
)
_UPPER = "Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega"
GREEK = dict(zip([*_LOWER.split(), *_UPPER.split()], "αβγδεζηθικλμνξρστυφχψωΓΔΘΛΞΣΦΨΩ", strict=True))
GREEK_COMMANDS = {letter: f"\\{name}" for name, letter in GREEK.items()} | {"π": r"\pi"}


def escape(text: str) -> str:
    """Empty braces keep `--` from becoming a dash, and a `\\\\` before the text from taking `[` or `*` as its own."""
    return re.sub(r"^(?=\s*[\[*])|(?<=-)(?=-)|(?<=,)(?=,)", "{}", "".join(map(_letter, text)))


def name_column(names: Iterable[str]) -> str:
    """The layout of a table's column, whose cells come from `name_cell`."""
    return r"p{0.4\linewidth}" if any(len(name) > NAME_WIDTH for name in names) else "l"


def name_cell(name: str) -> str:
    """A long name may break after a bracket, comma or colon."""
    if len(name) <= NAME_WIDTH:
        return escape(name)
    parts = re.split(r"(?<=[\[,:])", name)
    return r"\allowbreak{}".join(map(escape, parts)) + r"\raggedright\hangindent=1em"


def _letter(letter: str) -> str:
    if not letter.isprintable():
        return " "
    if letter.isascii() or letter in _SPECIAL:
        return _SPECIAL.get(letter, letter)
    if letter in GREEK_COMMANDS:
        return rf"\ensuremath{{{GREEK_COMMANDS[letter]}}}"
    accented = ord(letter) < 0x180 and unicodedata.normalize("NFD", letter)[0].isascii()
    if accented or ord(letter) < 0x100 or letter in "łŁœŒ":
        return letter
    return rf"\anyletter{{{letter}}}{{{ord(letter):04X}}}"  # pdfLaTeX lacks it; the document defines this
