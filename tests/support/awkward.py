"""A study whose labels, headers, comments and file name look like markup, TeX and Matplotlib's mathematics."""

import csv
import sys

import numpy as np

MARKUP = "<script>alert(1)</script>"
LABELS = [MARKUP, r"\input{notes}", r"$\frac{$", "50% & #1_a^^5c~", "_[größe]*", "--><!-- μ ж", "{{ 7 * 7 }} << 7 >>"]
FILE = "&lt;b&gt;simulated&.csv" if sys.platform == "win32" else "<b>simulated&.csv"  # where no name may hold a <

SPEC = f"""\
model awkward
# </title></style>{MARKUP} \\input{{notes}}
table trial from "{FILE}" {{ group: factor = "<i>$group", y: real }} where group != "<img src=x>"
# <u>comment</u> \\input{{notes}}
größe_1'[group] ~ Normal(0, 2)
recur trial {{ last starts 0 then y }}
observe y ~ Normal(größe_1'[group] + 0.1 * last * (group == "{LABELS[1]}"), 1) where group != "{MARKUP}"
"""


def write_awkward_study(folder):
    values = np.random.default_rng(1).normal(size=30 * len(LABELS))
    with (folder / FILE).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("<i>$group", "y"), ("<img src=x>", 0), *zip(LABELS * 30, values, strict=True)])
    (folder / "awkward.cog").write_text(SPEC, encoding="utf-8")
    return folder / "awkward.cog"
