"""What the checks after a fit add to it: `python -m benchmarks.checks SPEC...`."""

import sys
import time
import warnings
from pathlib import Path

import specc
from specc.results import diagnose


def row(spec: str) -> str:
    """The summary is no check, so it counts on neither side."""
    with warnings.catch_warnings(action="ignore", category=specc.SpeccWarning):
        fit = specc.load(spec).fit(seed=1)
        summary = fit._plain_summary
    began = time.process_time()
    diagnose(fit._posterior, summary)
    diagnosing, searching = time.process_time() - began, fit.seconds["check"]
    fitting = fit.seconds["total"] - searching
    cells = [f"{seconds:.2f}" for seconds in (fitting, searching, diagnosing)]
    return f"| `{Path(spec).stem}` | {' | '.join(cells)} | {(searching + diagnosing) / fitting:.0%} |"


if __name__ == "__main__":
    time.perf_counter = time.process_time  # so that a fit times its own phases in CPU seconds
    row(sys.argv[1])  # imports count for no spec
    print("| Spec | Fit, s | Density, gradient and modes, s | Draws and data, s | Added |\n|---|--:|--:|--:|--:|")
    for name in sys.argv[1:]:
        print(row(name), flush=True)
