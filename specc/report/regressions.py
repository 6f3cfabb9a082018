"""A regression in a paper's notation: a Greek letter for its coefficients, and a line for each column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from specc.frontend import Regression
from specc.ir import expr as e
from specc.report import notation as n
from specc.report.formulas import Alias, Typesetter
from specc.report.notation import Math

_COEFFICIENTS, _EFFECTS, _INDICES = "βγδθηλ", "uvwabcdefgh", "kmnpq"


class RegressionNotation:
    """A letter is used only if the spec has no value of that name. Where none is left, the name itself stays."""

    def __init__(self, scope: Typesetter, regressions: Sequence[Regression]) -> None:
        names = scope.model.names
        self.taken = {*(scope.symbols.get(name, name) for name in names), *scope.letters.values()}
        self.regressions = {each.name: each for each in regressions}
        self.hidden = {name for each in regressions for name in each.scaffolding}
        self.key: list[str] = []
        self._aliases: dict[str, Alias] = {}
        self._numbers: dict[str, list[int]] = {}
        index, self._sd, self._corr, column = (self._free(each) for each in (_INDICES, "τω", "ΩR", "xz"))
        for regression in regressions:
            self._name(regression)
        contrasts = dict.fromkeys(name for each in regressions for name in each.contrasts)
        for number, name in enumerate(contrasts if column else (), 1):
            self._aliases[name] = Alias(n.name(column), n.number(number))
        self.hidden |= self._numbers.keys()
        letters = {**scope.letters, **dict.fromkeys(self._numbers if index else (), index)}
        self.scope = replace(scope, letters=letters, aliases=self._aliases, numbers=self._numbers)

    def _free(self, letters: str) -> str:
        letter = next((letter for letter in letters if letter not in self.taken), "")
        self.taken.add(letter)
        return letter

    def _name(self, regression: Regression) -> None:
        numbers, next_number, letters = {"intercept": 0}, count(1), []
        for design in regression.designs:
            labels = [effect.label for effect in design.effects if effect.parts or design.grouping]
            numbers |= {label: next(next_number) for label in labels if label not in numbers}
            if design.dim:
                self._numbers[design.dim] = [numbers[label] for label in labels]
            if not (design.effects and (letter := self._free(_EFFECTS if design.grouping else _COEFFICIENTS))):
                continue
            symbol, own = n.name(letter), design.names
            marked = {"intercept": (letter, n.number(0)), "sd": (self._sd, symbol), "corr": (self._corr, symbol)}
            for role, name in own.items():
                stem, mark = marked.get(role, (letter, None))
                if stem:
                    self._aliases[name] = Alias(n.name(stem), mark)
            text = f"{letter} is {' and '.join(own[role] for role in own if role not in ('sd', 'corr'))}"
            letters.append(f"{text}, with the SDs {own['sd']}" if design.grouping else text)
        effects = ", ".join(f"{number} is {label}" for label, number in numbers.items())
        self.key.append(f"In {regression.name}, {'; '.join(letters)}. Among its effects, {effects}.")

    def lines(self, regression: Regression, scope: Typesetter) -> Iterator[Math]:
        """The summands of its value. The coefficients of one column stand together."""
        by_column: dict[e.Expr | None, list[e.Expr]] = {}
        for coefficient, column in regression.summands:
            by_column.setdefault(column, []).append(coefficient)
        for column, coefficients in sorted(by_column.items(), key=lambda pair: pair[0] is not None):
            total = n.joined(map(scope.value, coefficients), "+")
            if column is None:
                yield total
            else:
                yield n.joined([n.fenced(total) if coefficients[1:] else total, scope.factor(column)], "·")
        yield from map(scope.value, regression.extras)
