"""A model's constants, sizes and tables, in the order of its statements."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from specc import limits
from specc.data.columns import unknown_label
from specc.data.filtering import Evaluate
from specc.data.readers.sources import Source
from specc.data.spelling import listed
from specc.data.table import TableLoader
from specc.errors import SpeccError
from specc.ir import Constant, Dataset, Dim, LabelUse, Model, Table
from specc.words import did_you_mean

Sources = Mapping[str, Source]  # by table, what replaces its file
Settings = Mapping[str, float]  # by constant, what replaces its value
Levels = Mapping[str, Sequence[str]]


def load_dataset(
    model: Model,
    folder: Path,
    sources: Sources,
    constants: Settings,
    evaluate: Evaluate,
    levels: Levels = MappingProxyType({}),
    spare: Collection[str] = (),
) -> Dataset:
    """The spec's paths are relative to `folder`, and those in `sources` to the working directory.

    `levels` are inferred levels that come first, in this order; labels that they lack follow. The columns named in
    `spare` count as empty if a file lacks them.
    """
    _check_names("table", sources, list(model.tables))
    _check_names("constant", constants, list(model.constants))
    dataset = Dataset({name: dim.labels for name, dim in model.dims.items() if dim.labels is not None})
    for statement in model.statements:
        match statement:
            case Constant(ref=ref, value=value):
                given = constants[ref.name] if ref.name in constants else evaluate(dataset, value)
                dataset.constants[ref.name] = _constant(statement, given)
            case Dim(labels=None, size=size) if size is not None:
                dataset.labels[statement.name] = _numbered(statement, float(evaluate(dataset, size)))
            case Table(name=name):
                TableLoader(model, statement, dataset, evaluate, levels, Path(folder), sources.get(name), spare).load()
    for use in model.label_uses:
        _check_labels(use, dataset.texts(use.dim))
    return dataset


def _check_names(kind: str, given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            others = f"{did_you_mean(str(name), known)} It has {listed(known)}." if known else ""
            raise SpeccError(f"the spec has no {kind} named '{name}'.{others}")


def _constant(constant: Constant, given: object) -> float:
    try:
        value = float(given)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if math.isnan(value):
        raise SpeccError(f"the constant '{constant.ref.name}' must be a number, not {given}", constant.span)
    return value


def _numbered(dim: Dim, size: float) -> range:
    if size > limits.ARRAY_CELLS:
        raise SpeccError(f"'{dim.name}' would have {size:,.0f} labels; the limit is {limits.ARRAY_CELLS:,}", dim.span)
    if not (size >= 1 and size.is_integer()):
        raise SpeccError(f"the size of '{dim.name}' must be a whole number of at least 1, not {size:g}", dim.span)
    return range(1, int(size) + 1)


def _check_labels(use: LabelUse, known: list[str]) -> None:
    present = set(known)
    for label in use.labels:
        if label not in present:
            raise SpeccError(f"the spec names {unknown_label(label, use.dim, known)}", use.span)
    if use.complete and (lacking := [label for label in known if label not in use.labels]):
        raise SpeccError(f"{use.owner} needs every label of '{use.dim}', and lacks {listed(lacking)}", use.span)
