"""A spec with one of everything, for front-end tests to add their own statements to."""

from specc.frontend.analysis import analyse

PRELUDE = """\
dim k = 3
dim arm = ("L", "R")
table t from "t.csv" {
  y: real, n: int, hit: bool, gap: real?, w[k]: int?
  g: factor, cond: factor("a", "b"), rating: ordered(1, 2, 3, 4), choice: factor of arm
}
const c = 2
m ~ Normal(0, 1)
s ~ HalfNormal(1)
u[g] ~ Normal(0, 1)
v[k] ~ Normal(0, 1)
q[arm] ~ Dirichlet(1)
R[k, k'] ~ LKJ(2)
"""


def extended(statements):
    return analyse(PRELUDE + statements, "m.cog", "m")
