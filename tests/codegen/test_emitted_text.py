"""Emitted code carries the user's names and comments, and nothing of the user's becomes code."""

import ast
import keyword
import re
from itertools import product

import numpy as np
import pytest
import stanli
from hypothesis import given, settings
from hypothesis import strategies as st

import specc
from specc.compiler import compile_model, compile_readable
from specc.frontend import parse_spec
from specc.inference import Executable, find_starts, plan_for
from specc.plugins import find_backend
from support.compiled import assert_same_model, compiled_for, problem_of

NAMES = ("stan", "pymc", "numpyro")
COMMENTED = """\
model m
# About {0} the model.
table t from "t.csv" {{ g: factor, y: real = "{1}" }}
# The mean {0}
mu ~ Normal(0, 1)
u[g] ~ Normal(0, 1)  # by group {0}
dim k = ("{1}", "b")
v[k] ~ Normal(0, 1)
# Doubles {0}
def twice(x) = 2 * x
# The likelihood {0}
observe y ~ Normal(twice(mu) + v["{1}"] + u[g] + u[g="{1}"] * (g == "{1}"), 1)
"""
PIECES = ["*/", "/*", '"', "'", '"""', "\\", "#include <x>", "{", "}", ";", "\\n", "\x0c", "\u2028", "é", "%s", "f()"]


def emitted_files(text, backend, compiler=compile_model):
    return compiler(parse_spec(text).model, find_backend(backend)).emitted.files


def calls_in(python):
    return {ast.unparse(node.func) for node in ast.walk(ast.parse(python)) if isinstance(node, ast.Call)}


@pytest.mark.slow
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
def test_comments_and_labels_stay_text(awkward):
    label = f"a{awkward}z".replace('"', '""').replace("{", "").replace("}", "")
    for backend, compiler in product(NAMES, (compile_model, compile_readable)):
        plain, files = (
            emitted_files(COMMENTED.format(*two), backend, compiler) for two in (("x", "az"), (awkward, label))
        )
        for name, text in files.items():
            if name.endswith(".py"):
                assert calls_in(text) - {"pt.as_tensor"} == calls_in(plain[name]) - {"pt.as_tensor"}
            else:
                stanli.stan_to_mir(text)
                words = [re.sub(r"\w+", "w", re.sub(r"//.*", "", code)).split() for code in (text, plain[name])]
                assert words[0] == words[1]


@pytest.mark.parametrize("backend", NAMES)
def test_the_model_keeps_the_users_comments_and_needs_no_specc(backend):
    source = specc.parse(COMMENTED.format("in ms", "az")).compile(backend)
    assert all(f"{comment} in ms" in source for comment in ("About", "The mean", "by group", "The likelihood"))
    assert not any(
        re.search(r"(import|from) specc", text) for text in emitted_files(COMMENTED.format("", "a"), backend).values()
    )


BUSY = """\
dim arm = 2
table t from "t.csv" {{ g: factor, y: real, hit: bool{columns} }}
m ~ Normal(0, 1)
p[arm] ~ Dirichlet(2)
u[g] ~ Normal(m, 1) in [0, inf]
recur t by g {{
  q starts m then q + (y - q) / 2
}}
observe y ~ Mixture(p: Normal(q + index(arm) + sum(m * y, t, group=g)[g], 1), over=arm)
observe hit ~ Bernoulli(Phi(u[g]))
"""
COG = "model table from key where dim const def report observe recur by starts then if else in censored of and or not"
OTHERS = "class long short switch new default sun lower target real μ mu größe groesse x' x_prime _x x__ normal_lpdf"


@pytest.mark.slow
@pytest.mark.parametrize(("role", "compiler"), [("column", compile_readable), ("parameter", compile_model)])
@pytest.mark.parametrize("backend", NAMES)
def test_any_word_of_the_emitted_code_can_be_a_name(backend, role, compiler):
    plain = BUSY.format(columns="")
    files = emitted_files(plain, backend, compiler)
    code = re.sub(r'(?s:""".*?""")|#.*|//.*', "", "".join(files[name] for name in files if name != "run.py"))
    words = {*re.findall(r"(?<![.\w])[A-Za-z]\w*", code), *keyword.kwlist, *OTHERS.split()}
    names = sorted(words - {*re.findall(r"\w+", plain), *COG.split(), "Phi"})
    table = {"g": ["a", "b", "a"], "y": [1, 2, 3], "hit": [1, 0, 0]}
    if role == "column":
        table |= {f"c{at}": [at / 100, 0, 1] for at in range(len(names))}
        spec = BUSY.format(columns="".join(f', {name}: real = "c{at}"' for at, name in enumerate(names)))
        spec += "".join(f"observe {name} ~ Normal(m, 1)\n" for name in names)
    else:
        spec = plain.replace(
            "m ~", "".join(f"{name} ~ Normal({at / 100}, 1)\n" for at, name in enumerate(names)) + "m ~"
        )
    problem = problem_of(spec, t=table)
    points = find_starts(problem.reference, 1, np.random.default_rng(1))
    compiled = compiler(problem.model, find_backend(backend), plan=plan_for(problem))
    density = Executable(problem, compiled).log_density(points)
    assert density == pytest.approx(problem.reference.log_density(points), rel=1e-10)


def test_a_line_may_break_right_after_its_name():
    problem = problem_of("m ~ Normal(0, 1)\nreport r = " + "sin(" * 40 + "m" + ")" * 40)
    assert_same_model(compiled_for(problem), problem)
