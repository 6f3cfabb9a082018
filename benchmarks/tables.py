"""The results as Markdown tables. A missed target is bold, and a bound from a stopped run has < or >."""

import platform
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.agreement import distance
from benchmarks.contenders import TITLES
from benchmarks.results import Result, Store
from benchmarks.workloads import CENTRING, FIRST_RUN, FIXED_CHOICES, PEERS, SPEED, Workload

Row = list[str]
Measured = dict[str, Result]
Selection = list[tuple[Workload, Measured]]

_MOST_OF_PROTOTYPE, _OVER_STAN_LOOP, _MOST_GROWTH = 2, 30, 12
_MOST_MEGABYTES = 1000
_CENTRING_TARGET = 0.8


def make(store: Store, workloads: list[Workload]) -> dict[str, str]:
    everything = [(workload, found) for workload in workloads if (found := _measured(store, workload))]

    def among(wanted: list[Workload]) -> Selection:
        return [(workload, found) for workload, found in everything if workload in wanted]

    def under(folder: str) -> Selection:
        return [(workload, found) for workload, found in everything if workload.name.startswith(folder)]

    return {
        "published": _markdown(_against_release(under("published/"))),
        "large": _markdown(_large(under("large/"))),
        "peers": _markdown(_against_peers(among(SPEED + CENTRING))),
        "gradient": _markdown(_gradient(under("gradient/"))),
        "gallery": _markdown(_against_release(under("gallery/"))),
        "optimiser": _markdown(_optimiser(under("gallery/"))),
        "growth": _markdown(_growth(under("gradient/"), under("growth/")), text_columns=2),
        "centring": _markdown(_centring(among(CENTRING))),
        "first_run": _markdown(_first_run(among([FIRST_RUN]))),
        "details": _markdown(_details(among(SPEED + CENTRING)), text_columns=2),
        "machine": _machine(everything),
    }


def distances(store: Store, workloads: list[Workload]) -> dict[tuple[str, str], float]:
    return {
        (workload.name, contender): far
        for workload in workloads
        for contender, result in _measured(store, workload).items()
        if (far := distance(store.get(workload, workload.contenders[0]), result)) is not None
    }


def _measured(store: Store, workload: Workload) -> Measured:
    results = {contender: store.get(workload, contender) for contender in workload.contenders + workload.on_request}
    return {contender: result for contender, result in results.items() if result.runs or result.capped}


def _finished(found: Measured, *contenders: str) -> bool:
    return all(contender in found and found[contender].runs for contender in contenders)


def _against_release(selection: Selection) -> Iterator[Row]:
    yield ["Model", "CPU s", "ESS", "Warnings", "Release: CPU s", "ESS", "Warnings", "ESS/s against it", "Target"]
    for workload, found in selection:
        if _finished(found, "command", "released"):
            ratio = _ratio(workload, found, "released", workload.target, ours="command")
            sides = (cell for who in ("command", "released") for cell in _whole_fit(found[who]))
            yield [f"`{workload.title}`", *sides, ratio, f"{workload.target:g}x"]


def _whole_fit(result: Result) -> Row:
    """The warnings are counted for each seed."""
    warnings = ", ".join(str(len(run.warnings)) for run in result.runs)
    return [_number(result.typical("process")), _number(result.typical("ess")), warnings]


def _large(selection: Selection) -> Iterator[Row]:
    yield ["`course_ratings`", "CPU s", "ESS", "Warnings", "R-hat", "Peak MB"]
    runs = {who: result.runs[0] for _, found in selection for who, result in found.items() if result.runs}
    for who, title in (("command", "The defaults"), ("released", "The release, 2 x (300 + 300)")):
        if run := runs.get(who):
            seconds, warnings, megabytes = _number(run.process), str(len(run.warnings)), f"{run.megabytes:,.0f}"
            if who == "command":
                seconds = _missed(seconds, "released" in runs and run.process > runs["released"].process)
                warnings = _missed(warnings, bool(run.warnings))
                megabytes = _missed(megabytes, run.megabytes >= _MOST_MEGABYTES)
            yield [title, seconds, _number(run.ess), warnings, f"{run.r_hat:.2f}", megabytes]


def _against_peers(selection: Selection) -> Iterator[Row]:
    yield ["Workload", "specc, ESS/s", "Fastest peer", "Its ESS/s", "Against it (target 5x)"]
    for workload, found in selection:
        if "specc" in found and (peer := _fastest(workload, found, PEERS)):
            name = TITLES[peer] if found[peer].runs else "Stopped unfinished"
            rates = [_rate(workload, found[who]) for who in ("specc", peer)]
            yield [workload.title, rates[0], name, rates[1], _ratio(workload, found, peer, workload.target)]


def _gradient(selection: Selection) -> Iterator[Row]:
    yield [
        *("Model", "Native, µs", "Times quicker than specc on stanli"),
        f"Times the cost of a kernel fused by hand (at most {_MOST_OF_PROTOTYPE}x)",
        f"Times quicker than a plain Stan loop (target {_OVER_STAN_LOOP}x)",
    ]
    for workload, found in selection:
        if _finished(found, "gradient"):
            own = found["gradient"].typical("sample")
            others = {who: result.typical("sample") / own for who, result in found.items() if result.runs}
            yield [
                f"`{workload.title}`",
                _number(own * 1e6),
                _judged("", others["stanli_gradient"], None) if "stanli_gradient" in others else "",
                _at_most(1 / others["prototype"], _MOST_OF_PROTOTYPE) if "prototype" in others else "",
                _judged("", others["stan_loop"], _OVER_STAN_LOOP) if "stan_loop" in others else "",
            ]


def _centring(selection: Selection) -> Iterator[Row]:
    choices = ("specc", *FIXED_CHOICES)
    yield [
        "Workload",
        *(f"{name}: ESS/s (divergences)" for name in ("Automatic", "`centered`", "`noncentered`")),
        "Against the better (target 0.8x)",
        "Sampling alone",
    ]
    for workload, found in selection:
        if _finished(found, *choices):
            better = _fastest(workload, found, FIXED_CHOICES)
            yield [
                workload.title,
                *(f"{_rate(workload, found[choice])} ({_divergences(found[choice])})" for choice in choices),
                _ratio(workload, found, better, _CENTRING_TARGET),
                _ratio(workload, found, better, None, compiling=False),
            ]


def _first_run(selection: Selection) -> Iterator[Row]:
    yield ["Contender", "Runs", "Whole process, s", "Peak MB", "Times specc's (target 4x)"]
    for workload, found in selection:
        finished = {contender: result for contender, result in found.items() if result.runs}
        for contender, result in finished.items():
            seconds, against = result.typical("process"), ""
            if contender != "command" and "command" in finished:
                target = workload.target if contender in PEERS else None
                against = _judged("", seconds / finished["command"].typical("process"), target)
            yield [TITLES[contender], str(len(result.runs)), _number(seconds), _megabytes(result), against]


def _optimiser(selection: Selection) -> Iterator[Row]:
    yield ["Spec", "ESS/s", "With `--no-optimize`", "Ratio", "Sampling alone", "Distance"]
    for workload, found in selection:
        if _finished(found, "specc", "unoptimised"):
            yield [
                f"`{workload.title}`",
                *(_rate(workload, found[who]) for who in ("specc", "unoptimised")),
                _ratio(workload, found, "unoptimised", None),
                _ratio(workload, found, "unoptimised", None, compiling=False),
                _distance(found, "unoptimised"),
            ]


def _growth(plain: Selection, tenfold: Selection) -> Iterator[Row]:
    yield ["Model", "Ten times the", f"A gradient (at most {_MOST_GROWTH}x)", "Machine code, s", "Layout, s"]
    before = {workload.title: found["gradient"].runs[0] for workload, found in plain if _finished(found, "gradient")}
    for workload, found in tenfold:
        if workload.title in before and _finished(found, "gradient"):
            small, large = before[workload.title], found["gradient"].runs[0]
            yield [
                f"`{workload.title}`",
                workload.tenfold,
                _at_most(large.sample / small.sample, _MOST_GROWTH),
                f"{small.compile:.2f} to {large.compile:.2f}",
                f"{small.layout:.2f} to {large.layout:.2f}",
            ]


def _details(selection: Selection) -> Iterator[Row]:
    yield [
        *("Workload", "Contender", "Seeds", "ESS/s (range)", "Sampling alone", "ESS", "Compile, s", "Sample, s"),
        *("Whole process, s", "Peak MB", "Divergences", "R-hat", "Distance"),
    ]
    for workload, found in selection:
        for position, (contender, result) in enumerate(found.items()):
            about = f"{workload.title}, {workload.chains} x ({workload.warmup} + {workload.draws})"
            row = ["" if position else about, TITLES[contender], str(len(result.runs))]
            if not result.runs:
                yield [*row, _rate(workload, result), *[""] * 4, f"> {result.capped:g}", *[""] * 4]
                continue
            rates = result.rates()
            spread = f" ({_number(min(rates))} to {_number(max(rates))})" if len(rates) > 1 else ""
            yield [
                *row,
                _rate(workload, result) + spread,
                _number(result.rate(compiling=False)),
                *(_number(result.typical(figure)) for figure in ("ess", "compile", "sample", "process")),
                _megabytes(result),
                _divergences(result),
                f"{max(run.r_hat for run in result.runs):.2f}",
                _distance(found, contender),
            ]


def _machine(selection: Selection) -> str:
    versions = {name: v for _, found in selection for result in found.values() for name, v in result.versions.items()}
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    hardware = processor[1] if processor else platform.machine()
    return f"Processor: {hardware}. Python {platform.python_version()}, {listed}."


def _best_case(workload: Workload, result: Result) -> float:
    return result.rate() if result.runs else result.highest_rate(workload)


def _fastest(workload: Workload, found: Measured, among: Iterable[str]) -> str:
    """A stopped contender counts with its bound."""
    return max((who for who in among if who in found), key=lambda who: _best_case(workload, found[who]), default="")


def _rate(workload: Workload, result: Result) -> str:
    return ("" if result.runs else "< ") + _number(_best_case(workload, result))


def _ratio(
    workload: Workload, found: Measured, other: str, target: float | None, compiling: bool = True, ours: str = "specc"
) -> str:
    own, theirs = found[ours], found[other]
    if own.runs and theirs.runs:
        return _judged("", own.rate(compiling) / theirs.rate(compiling), target)
    if compiling and (own.runs or theirs.runs):
        return _judged("> " if own.runs else "< ", _best_case(workload, own) / _best_case(workload, theirs), target)
    return ""


def _judged(bound: str, ratio: float, target: float | None) -> str:
    text = f"{bound}{_number(ratio)}x"
    if target is None or (ratio >= target and bound != "< "):
        return text
    return f"**{text}, {'missed' if ratio < target and bound != '> ' else 'undecided'}**"


def _at_most(ratio: float, most: float) -> str:
    return _missed(f"{_number(ratio)}x", ratio > most)


def _missed(text: str, missed: bool) -> str:
    return f"**{text}, missed**" if missed else text


def _distance(found: Measured, contender: str) -> str:
    far = distance(found["specc"], found[contender]) if contender != "specc" and "specc" in found else None
    return "" if far is None else f"{far:.1f}"


def _divergences(result: Result) -> str:
    return str(sum(run.divergences for run in result.runs))


def _megabytes(result: Result) -> str:
    return f"{result.runs[0].megabytes:,.0f}"  # later seeds in one process add to its peak


def _number(value: float) -> str:
    """Two significant figures."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def _markdown(rows: Iterable[Row], text_columns: int = 1) -> str:
    header, *body = rows
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body)) if body else ""
