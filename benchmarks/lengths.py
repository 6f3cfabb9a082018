"""How long the readable programs are beside the same models written by hand: `python -m benchmarks.lengths`."""

import re
from pathlib import Path

import specc
from specc.codegen import laid_out

SUFFIXES = {"stan": ".stan", "pymc": "_pymc.py", "numpyro": "_numpyro.py"}
_HERE = Path(__file__).parent
_GALLERY = _HERE.parent / "specs"
# By the name of a row. The hand-written programs of `crossed_effects` have the short names of the spec beside them.
SPECS = {
    "every_each": _GALLERY / "every_each.cog",
    "tallying": _GALLERY / "tallying.cog",
    "rescorla_wagner": _GALLERY / "rescorla_wagner.cog",
    "crossed_effects": _HERE / "by_hand" / "crossed_effects.cog",
    "crossed_effects as a regression": _GALLERY / "crossed_effects.cog",
}


def length(source: str) -> tuple[int, int]:
    """Lines and tokens, without comments, docstrings and blank lines."""
    code = re.sub(r'(?s:""".*?""")|#.*|//.*', "", source)
    return sum(bool(line.strip()) for line in code.splitlines()), len(re.findall(r"[\w.]+|\S", code))


def lengths(spec: str, backend: str) -> tuple[tuple[int, int], tuple[int, int]]:
    """Of specc's program and of the hand-written one. Both are laid out by the same formatter."""
    by_hand = (_HERE / "by_hand" / f"{SPECS[spec].stem}{SUFFIXES[backend]}").read_text("utf-8")
    emitted = specc.load(SPECS[spec]).compile(backend)
    return length(emitted), length(by_hand if backend == "stan" else laid_out(by_hand))


if __name__ == "__main__":
    print(f"| Lines; tokens | {' | '.join(SUFFIXES)} |\n|---|--:|--:|--:|")
    for name in SPECS:
        pairs = (zip(*lengths(name, backend), strict=True) for backend in SUFFIXES)
        cells = ("; ".join(f"{ours / theirs:.2f}" for ours, theirs in pair) for pair in pairs)
        print(f"| {name} | {' | '.join(cells)} |")
