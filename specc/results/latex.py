"""Users' text as LaTeX that only prints it."""

import re
import unicodedata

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


def folding(text: str) -> str:
    """A long name for a cell of fixed width. It may break after a bracket, comma or colon."""
    parts = re.split(r"(?<=[\[,:])", text)
    return r"\raggedright\hangindent=1em " + r"\allowbreak{}".join(map(escape, parts))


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
