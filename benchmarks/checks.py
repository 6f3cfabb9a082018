"""What the checks after a fit add to it: `python -m benchmarks.checks SPEC...`."""

import sys
import warnings
from time import perf_counter

import specc
from specc.results import diagnose


def row(spec: str) -> str:
    """The summary is no check, so it counts on neither side."""
    with warnings.catch_warnings(action="ignore", category=specc.SpeccWarning):
        fit = specc.load(spec).fit(seed=1)
        summary = fit._plain_summary
    began = perf_counter()
    diagnose(fit._posterior, summary)
    diagnosing, searching = perf_counter() - began, fit.seconds["check"]
    fitting = fit.seconds["total"] - searching
    cells = [f"{seconds:.2f}" for seconds in (fitting, searching, diagnosing)]
    return f"| {spec} | {' | '.join(cells)} | {(searching + diagnosing) / fitting:.1%} |"


if __name__ == "__main__":
    print("| Spec | Fit, s | Density and modes, s | Draws and data, s | Added |\n|---|--:|--:|--:|--:|")
    for name in sys.argv[1:]:
        print(row(name), flush=True)
