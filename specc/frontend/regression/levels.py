"""A factor that is a predictor must declare its levels, since their order decides the signs of its effects."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from specc.errors import Span, SpeccError
from specc.frontend.regression.predictors import Predictor
from specc.ir import Column, Model
from specc.syntax import spec_string
from specc.words import first_of, printable

_MOST_LISTED = 50  # levels in a message


class UndeclaredLevels(SpeccError):
    """Only the data can complete this message, so it keeps what is needed to read them."""

    def __init__(self, columns: list[Column], span: Span) -> None:
        self.columns = columns
        self.model: Model | None = None  # the statements above the regression
        self.folder = Path()  # where its tables' paths start
        super().__init__(self._message({}), span)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpeccError, (self.message, self.span)

    def list_levels(self, levels: Mapping[str, Sequence[str]]) -> None:
        super().__init__(self._message(levels), self.span)

    def _message(self, levels: Mapping[str, Sequence[str]]) -> str:
        names = [column.ref.name for column in self.columns]
        subject = "these factors are predictors, so their" if names[1:] else f"'{names[0]}' is a predictor, so its"
        lines = [_declaration(column, levels.get(column.ref.name, ("first", "second"))) for column in self.columns]
        return (
            f"{subject} levels must be declared: their order decides the signs of the effects. In the table, write "
            "this, with the levels in the order that you want:\n" + "".join(f"\n    {line}" for line in lines) + "\n"
        )


def _declaration(column: Column, levels: Sequence[str]) -> str:
    name = column.ref.name
    labels = first_of([spec_string(printable(level)) for level in levels], _MOST_LISTED) + ", exact=1" * column.exact
    brackets = f"[{column.ref.dims[1]}]" if column.ref.dims[1:] else ""
    header = f" = {spec_string(column.header)}" if column.header != name else ""
    return f"{name}{brackets}: factor({labels}){'?' * column.optional}{header}"


def check_levels(predictors: list[Predictor]) -> None:
    """One message names all the factors that lack them."""
    lacking = [each for each in predictors if each.value.type.dim and not each.levels]
    columns = {}
    for each in lacking:
        dim = each.value.type.dim or ""
        column = each.subject.scope.columns.get(dim)
        if not (column and column.owns_levels) or column.parts:
            raise each.subject.error(
                f"a factor that is a predictor needs declared levels, but only the data give those of '{dim}'. Make "
                f'it a grouping, (1 | {each.name}), or a column with levels of its own: factor("a", "b").'
            )
        columns[dim] = column
    if lacking:
        raise UndeclaredLevels(list(columns.values()), lacking[0].subject.span)
