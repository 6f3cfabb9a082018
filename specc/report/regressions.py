"""A regression in a paper's notation: a Greek letter for its coefficients, and a line for each column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from specc.frontend import Regression
from specc.ir import Define, Prior
from specc.ir import expr as e
from specc.report import notation as n
from specc.report.formulas import Alias, Typesetter
from specc.report.notation import Equation, Math

_COEFFICIENTS, _EFFECTS, _INDICES = "βγδθηλ", "uvwabcdefgh", "kmnpq"


class RegressionNotation:
    """A letter is used only if the spec has no value of that name. Where none is left, the name itself stays."""

    def __init__(self, scope: Typesetter, regressions: Sequence[Regression]) -> None:
        names = scope.model.names
        self.taken = {*(scope.symbols.get(name, name) for name in names), *scope.letters.values()}
        self.regressions = {each.name: each for each in regressions}
        self.splines = {spline.weights: spline for each in regressions for spline in each.splines}
        self.own_priors = {name: priors for each in regressions for name, priors in each.own_priors.items()}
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
        self.key += [
            f"{spline.basis} is the basis of a cubic P-spline of {spline.predictor} on even knots, with mean 0, no "
            "linear trend and a mean square of about 1; its weights are the B-splines' second differences."
            for spline in regression.splines
        ]

    def covers(self, statement: Define | Prior) -> bool:
        return statement.ref.name in self.regressions or statement.ref.name in self.hidden

    def equations(self, statement: Define | Prior) -> list[Equation]:
        ref, scope = statement.ref, self.scope.running(*statement.ref.dims)
        if spline := self.splines.get(ref.name):
            prior = e.Dist("Normal", (e.Const(0), spline.sd))
            return [Equation(scope.write(ref), n.operator("∼"), scope.write(prior))]
        if ref.name not in self.regressions:
            return []
        first, *others = self._summands(self.regressions[ref.name], scope)
        lines = [Equation(scope.write(ref), n.operator("="), first)]
        lines += [Equation(n.row(), n.row(), n.row(n.row(), n.operator("+"), line)) for line in others]
        return [*lines[:-1], lines[-1]._replace(comment=statement.comment)]

    def prior(self, prior: Prior) -> Equation:
        """For one whose own statement names values that the equations leave out."""
        ref, scope = prior.ref, self.scope.running(*prior.ref.dims)
        if ref.name not in self.own_priors:
            return Equation(scope.write(ref), n.operator("∼"), n.words("a spline's weights, as sine waves"))
        (dim,), alike = ref.dims, dict[e.Dist, list[Math]]()
        for at, label in enumerate(scope.model.dim(dim).labels or ()):
            alike.setdefault(self.own_priors[ref.name][label], []).append(scope.write(e.Const(at, e.factor(dim))))
        *rare, common = sorted(alike, key=lambda dist: len(alike[dist]))
        test = n.row(n.words("if "), scope.index(dim), n.operator("="))
        lines = [(scope.write(dist), n.row(test, n.joined(alike[dist]))) for dist in rare]
        right = n.cases([*lines, (scope.write(common), n.words("otherwise"))]) if lines else scope.write(common)
        return Equation(scope.write(ref), n.operator("∼"), right, prior.comment)

    def _summands(self, regression: Regression, scope: Typesetter) -> Iterator[Math]:
        """The coefficients of one column stand together."""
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
