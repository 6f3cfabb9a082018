"""Mathematics written in MathML and LaTeX at once, so that the two cannot differ.

Users' text enters through `name` and `words` alone, which escape it.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from specc.ir import number as plain_number
from specc.results import latex

_COMMANDS = {
    **{"−": "-", "·": r"\cdot", "×": r"\times", "∼": r"\sim", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∧": r"\land"},
    **{"∨": r"\lor", "¬": r"\lnot", "∞": r"\infty", "∑": r"\sum", "⌊": r"\lfloor", "⌋": r"\rfloor", "∣": r"\mid"},
    **{"•": r"\bullet", "∘": r"\circ", "⋆": r"\star", "⋄": r"\diamond", "𝟏": r"\mathbf{1}", "π": r"\pi"},
}


class Math(NamedTuple):
    mathml: str
    tex: str
    width: int  # roughly, in letters
    tall: bool = False


class Equation(NamedTuple):
    left: Math
    sign: Math
    right: Math
    comment: str = ""


def name(text: str) -> Math:
    """A variable, in italics. Its primes become real ones."""
    stem = text.rstrip("'")
    primes = len(text) - len(stem)
    if stem in latex.GREEK_COMMANDS:
        tex = latex.GREEK_COMMANDS[stem]
    else:
        tex = stem if len(stem) == 1 and stem.isascii() and stem.isalpha() else rf"\textit{{{latex.escape(stem)}}}"
    style = ' style="font-style:italic"' if len(text) > 1 else ""
    tex = f"{{{tex}{chr(39) * primes}}}" if primes else tex
    return Math(f"<mi{style}>{escape(stem)}{'′' * primes}</mi>", tex, len(text))


def words(text: str) -> Math:
    """Upright text. MathML drops ordinary spaces at its ends."""
    return Math(f"<mtext>{escape(text).replace(' ', '&#160;')}</mtext>", rf"\textrm{{{latex.escape(text)}}}", len(text))


def symbol(sign: str) -> Math:
    return Math(f'<mi mathvariant="normal">{sign}</mi>', f"{{{_COMMANDS[sign]}}}", 1)


def operator(sign: str, tight: bool = False) -> Math:
    spacing = ' lspace="0" rspace="0"' if tight else ""
    return Math(f'<mo stretchy="false"{spacing}>{escape(sign)}</mo>', f" {_COMMANDS.get(sign, sign)} ", 2)


def number(value: float) -> Math:
    if value < 0:
        return row(operator("−", tight=True), number(-value))
    text = plain_number(float(value))
    if text in ("pi", "inf"):
        return symbol("π" if text == "pi" else "∞")
    if "e" not in text:
        return Math(f"<mn>{text}</mn>", text, len(text))
    digits, exponent = map(float, text.split("e"))
    scale = scripted(number(10), above=number(exponent))
    return scale if digits == 1 else row(number(digits), operator("×"), scale)


def row(*parts: Math) -> Math:
    mathml, tex = "".join(part.mathml for part in parts), "".join(part.tex for part in parts)
    return Math(f"<mrow>{mathml}</mrow>", f"{{{tex}}}", sum(p.width for p in parts), any(p.tall for p in parts))


def joined(parts: Iterable[Math], sign: str = ",") -> Math:
    return row(*[each for part in parts for each in (operator(sign), part)][1:])


def fenced(inner: Math, fences: str = "()") -> Math:
    stretchy = str(inner.tall).lower()
    left, right = (f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{fence}</mo>' for fence in fences)
    opening, closing = (_COMMANDS.get(fence, fence) for fence in fences)
    tex = rf"\left{opening} {inner.tex} \right{closing} " if inner.tall else f"{opening} {inner.tex} {closing} "
    return Math(f"<mrow>{left}{inner.mathml}{right}</mrow>", tex, inner.width + 1, inner.tall)


def scripted(stem: Math, below: Math | None = None, above: Math | None = None) -> Math:
    for tag, sign, script in (("msub", "_", below), ("msup", "^", above)):
        if script is not None:
            mathml, tex = f"<{tag}>{stem.mathml}{script.mathml}</{tag}>", f"{{{stem.tex}}}{sign}{{{script.tex}}}"
            stem = Math(mathml, tex, stem.width + 2 * script.width // 3, stem.tall)
    return stem


def summation(over: Math) -> Math:
    return Math(f"<munder><mo>∑</mo>{over.mathml}</munder>", rf"\sum_{{{over.tex}}} ", over.width, True)


def fraction(top: Math, bottom: Math) -> Math:
    tex = rf"\frac{{{top.tex}}}{{{bottom.tex}}}"
    return Math(f"<mfrac>{top.mathml}{bottom.mathml}</mfrac>", tex, max(top.width, bottom.width), True)


def root(inner: Math) -> Math:
    return Math(f"<msqrt>{inner.mathml}</msqrt>", rf"\sqrt{{{inner.tex}}}", inner.width + 2, inner.tall)


def cases(lines: Sequence[tuple[Math, Math]]) -> Math:
    cell = '<mtd style="text-align:left;text-align:-webkit-left">{}</mtd>'
    mathml = "".join(f"<mtr>{cell.format(value.mathml)}{cell.format(when.mathml)}</mtr>" for value, when in lines)
    tex = r" \\ ".join(f"{{{value.tex}}} & {when.tex}" for value, when in lines)
    width = sum(max(part.width for part in column) for column in zip(*lines, strict=True)) + 4
    # A browser stretches a brace only if a mathematical font is installed.
    brace = f'<mo stretchy="false" style="transform:scaleY({1.4 * len(lines):.1f})">{{</mo>'
    return Math(f"<mrow>{brace}<mtable>{mathml}</mtable></mrow>", rf"\begin{{cases}} {tex} \end{{cases}}", width, True)
