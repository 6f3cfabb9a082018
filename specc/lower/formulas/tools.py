"""What a formula can use besides arithmetic."""

from dataclasses import dataclass

from specc.ir.expr import Along, Expr, Ref
from specc.lower.draft import Draft
from specc.lower.formulas.logscale import LogScale


@dataclass(frozen=True)
class FormulaTools:
    draft: Draft
    logs: LogScale
    factors: dict[str, Expr]  # the Cholesky factors of parameters that are sampled as factors
    subject: str  # what the formula is a density of, for naming its steps
    over: str = ""
    decisive: bool = False  # a density of 0 here ends the evaluation, so its gradient may be anything

    def name(self, hint: str, value: Expr) -> Expr:
        return self.draft.name(f"{self.subject}_{hint}", value)

    def cholesky(self, matrix: Expr) -> Expr:
        value = self.draft.behind(matrix)
        if isinstance(value, Ref) and value.name in self.factors:
            return self.factors[value.name]
        return self.name("cholesky", Along("cholesky", (matrix,), self.over))
