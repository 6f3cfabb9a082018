"""Measures what is not measured yet, prints the tables, and after a whole run writes them into their two pages."""

import argparse
import compileall
import os
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import tables
from benchmarks.agreement import MOST_STANDARD_ERRORS
from benchmarks.contenders import TITLES
from benchmarks.measure import measure
from benchmarks.page import write_page
from benchmarks.results import Store
from benchmarks.workloads import PROTOTYPE_VARIABLE, ROOT, all_workloads
from specc.errors import SpeccError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help="names or patterns, such as peers/bandit or 'gallery/*'; default: all"
    )
    parser.add_argument("--only", nargs="+", choices=TITLES, metavar="WHO", help=f"any of {', '.join(TITLES)}")
    parser.add_argument("--redo", action="store_true", help="measure the selection again")
    parser.add_argument("--seeds", type=int, metavar="N", help="at most this many seeds")
    parser.add_argument("--enough", type=float, metavar="S", help="begin no further seed after S CPU seconds")
    parser.add_argument("--cap", type=float, metavar="S", help="stop a seed after S CPU seconds")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "benchmarks", help="for data and results")
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    workloads = all_workloads()
    for pattern in options.workloads:
        if not any(fnmatch(workload.name, pattern) for workload in workloads):
            parser.error(f"no workload is named '{pattern}'. There are: {', '.join(w.name for w in workloads)}")
    limits = {name: value for name in ("seeds", "enough", "cap") if (value := getattr(options, name)) is not None}
    chosen = [w for w in workloads if any(fnmatch(w.name, pattern) for pattern in options.workloads or ["*"])]
    wanted = set(options.only or TITLES) - (set() if os.environ.get(PROTOTYPE_VARIABLE) else {"prototype"})
    requested = bool(options.only and options.workloads)
    jobs = [(w, who) for w in chosen for who in (*w.contenders, *w.on_request * requested) if who in wanted]

    for package in ("specc", "backends", "benchmarks"):
        compileall.compile_dir(ROOT / package, quiet=1)
    store, failed = Store(options.folder), False
    if options.redo:
        for job in jobs:
            store.forget(*job)
    for workload, contender in jobs:
        print(f"{workload.name}: {TITLES[contender]}", file=sys.stderr, flush=True)
        try:
            measure(store, replace(workload, **limits), contender)
        except SpeccError as problem:
            print(f"  failed: {problem}", file=sys.stderr, flush=True)
            failed = True

    made = tables.make(store, chosen)
    print("\n\n".join(table for table in made.values() if table))
    if not (options.workloads or options.only or failed):
        for page in ("docs/performance.md", "benchmarks/RESULTS.md"):
            write_page(ROOT / page, made)
    disagreeing = [name for name, far in tables.distances(store, chosen).items() if not far <= MOST_STANDARD_ERRORS]
    for workload_name, contender in disagreeing:
        print(f"{workload_name}: the posterior of {TITLES[contender]} differs from specc's.", file=sys.stderr)
    return 1 if failed or disagreeing else 0


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # every process that follows inherits it
    sys.exit(main(sys.argv[1:]))
