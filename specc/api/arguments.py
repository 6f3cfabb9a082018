"""The kinds of argument that the API's methods share, and how they warn."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from specc.errors import SpeccError, SpeccWarning
from specc.files import PathLike
from specc.plugins import Sampling

if TYPE_CHECKING:
    from specc.data import Source, Sources
    from specc.frontend import Spec

Tables: TypeAlias = "Sources | Source | None"
Constants = Mapping[str, float] | None
OneOrMore = str | Sequence[str]


class Look(TypedDict, total=False):
    """What a paper's figure needs. Every method that draws one takes these keywords."""

    title: str | None
    xlabel: str | None
    ylabel: str | None
    log: bool  # of the axis that holds the values
    caption: bool
    size: tuple[float, float] | None  # width and height, in inches


def several(names: OneOrMore) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def by_table(data: Tables, *specs: "Spec") -> "Sources":
    """`data` as a dictionary. A bare path or DataFrame stands for the only table of each spec."""
    if data is None:
        return {}
    if isinstance(data, Mapping):
        return data
    for spec in specs:
        names = list(spec.model.tables)
        if not names:
            raise SpeccError(
                f"the spec '{spec.model.name}' has no table to take the data. Leave data= out, or declare a table "
                "and give its rows as data={'NAME': rows}."
            )
        if len(names) > 1:
            raise SpeccError(
                f"the spec '{spec.model.name}' has the tables {', '.join(map(repr, names))}. "
                f"Say which one the rows belong to, as in data={{'{names[-1]}': rows}}."
            )
    return {name: data for spec in specs for name in spec.model.tables}


def fixed(spec: "Spec", fix: Constants, data: Tables, constants: Constants) -> "Spec":
    """The spec with these parameters or elements made numbers. The data are read only if they hold the labels."""
    if not fix:
        return spec
    from specc.problem import fix_parameters, labels_to_fix

    return fix_parameters(spec, fix, labels_to_fix(spec, fix, by_table(data, spec), constants or {}))


def sampling(defaults: Sampling, chains: int, draws: int, warmup: int | None, target_accept: float) -> Sampling:
    """Without `warmup`, the default is the most that is run."""
    most = defaults.warmup if warmup is None else warmup
    return Sampling(chains, draws, most, target_accept=target_accept, until_settled=warmup is None)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, SpeccWarning, stacklevel=3)


def check_look(method: str, look: Look) -> None:
    """`**look` takes any keyword, so a mistyped one would be passed over whenever no figure is drawn."""
    if unknown := sorted(look.keys() - Look.__annotations__.keys()):
        raise TypeError(f"{method}() got an unexpected keyword argument '{unknown[0]}'")
    if look.get("size") is not None:
        from specc.plots import check_size

        check_size(look["size"])


def check_figure(output: PathLike | None, inputs: list[Path]) -> None:
    """Before long work, so that a bad name is refused at once."""
    if output is not None:
        from specc.plots import check_figure_path

        check_figure_path(output, inputs)
