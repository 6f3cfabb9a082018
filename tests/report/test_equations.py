"""Equations say what the spec says, in well-formed MathML and LaTeX."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specc.frontend.analysis import analyse, parse_spec
from specc.report import notation
from specc.report.equations import Equations
from support.documented import SPECS
from support.formulas import regression
from support.small_spec import extended

_JOINS = {"msub": "{}_{{{}}}", "munder": "{}_{{{}}}", "msup": "{}^{{{}}}", "mfrac": "{{{}}}/{{{}}}", "mtr": "{} {};"}


def read(element):
    """MathML as one line of text."""
    parts = [read(child) for child in element]
    text = _JOINS[element.tag].format(*parts) if element.tag in _JOINS else (element.text or "") + "".join(parts)
    return f"√{{{text}}}" if element.tag == "msqrt" else text.replace("\xa0", " ")


def lines(model):
    return shown(Equations(model))


def shown(whole):
    equations = [equation for block in whole.blocks for equation in block.equations]
    return ["".join(read(ElementTree.fromstring(part.mathml)) for part in each[:3]) for each in equations]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("x = m - (s - c) * -(m + 1)", "x=m−(s−c)·(−(m+1))"),
        ("x = m - (s + c)", "x=m−(s+c)"),
        ("x = (-m) ^ 2 - -m ^ 2 + (m / s) ^ (s ^ c)", "x=(−m)^{2}−(−m^{2})+({m}/{s})^{s^{c}}"),
        ("x = sqrt(abs(m)) + floor(c) * 2.5e-10", "x=√{|m|}+⌊c⌋·(2.5×10^{−10})"),
        ('x = u[g] * (cond == "b")', "x_{i}=u_{g[i]}·𝟏[cond_{i}=b]"),
        ("x = not (hit and y > 0) or n != 1", "x_{i}=𝟏[¬(hit_{i}∧y_{i}>0)∨n_{i}≠1]"),
        ("x = y - mean(y, t)", "x_{i}=y_{i}−mean_{i′}(y_{i′})"),
        ("x = sum(y + 1, t, group=g) * m", "x_{g}=(∑_{i:g[i]=g}(y_{i}+1))·m"),
        ("x[k] = sum(v * R, k)[k]", "x_{k}=∑_{k′}v_{k′}·R_{k′,k}"),
        ("x = softmax(v, k) + cumsum(v, k)[2]", "x_{k}=softmax(v_{•})_{k}+cumsum(v_{•})_{2}"),
        ("x = lag(y, t, c + 1) + lag(y, t, 1, group=g)", "x_{i}=y_{i−(c+1)}+lag(y_{i},1 within g_{i})"),
        ("x = index(k) + index(arm) * size(g) + value(k)", "x_{k,arm}=k+index(arm)·N_{g}+value(k)"),
        ("x = if missing(gap) then 0 else gap", "x_{i}={0 if missing(gap_{i});gap_{i} otherwise;"),
        ('x = match(arm, "L": m, "R": s)', "x_{arm}={m if arm=L;s if arm=R;"),
        ("x = logccdf(Normal(m, s), y)", "x_{i}=logccdf(y_{i}∣Normal(m,s))"),
        ("sigma[k] ~ Normal(0, s) in [0, inf] ordered", "σ_{k}∼Normal(0,s) truncated to [0,∞], increasing along k"),
        ("x[g, k] ~ MvNormal(v, scale=s, corr=R)", "x_{g,•}∼MvNormal(mean=v_{•},scale=s,corr=R_{•,•})"),
        ("observe y ~ Normal(m, s) censored [0, 9] where hit", "y_{i}∼Normal(m,s) censored to [0,9], where hit_{i}"),
        ("observe rating ~ OrderedProbit(m, v)", "rating_{i}∼OrderedProbit(m,v_{•})"),
        ("observe n ~ Categorical(q)", "n_{i}∼Categorical(q_{•})"),
        (
            "observe y, choice ~ Race(Shifted(Wald(q, s), c), over=arm)",
            "(y_{i},choice_{i})∼Race_{arm}(Shifted(Wald(q_{arm},s),c))",
        ),
        (
            "observe y ~ Mixture(0.5 * q: Normal(m, q), 0.5: Cauchy(0, 1), over=arm)",
            "y_{i}∼{Normal(m,q_{arm}) with weight 0.5·q_{arm}, for each arm;Cauchy(0,1) with weight 0.5;",
        ),
    ],
)
def test_a_statement_reads_as_it_was_written(statement, expected):
    assert lines(extended(statement))[-1] == expected


def test_a_recurrence_has_its_start_its_definitions_and_its_step():
    model = extended("recur t by g {\n Q[arm] starts m then Q + s * error\n error = y - Q[choice]\n}")
    assert lines(model)[-3:] == ["Q_{1,arm}=m", "error_{i}=y_{i}−Q_{i,choice[i]}", "Q_{i+1,arm}=Q_{i,arm}+s·error_{i}"]
    assert "within each g" in Equations(model).blocks[-1].preface


def test_two_names_never_share_a_symbol():
    model = extended("mu ~ Normal(0, 1)\nμ ~ Normal(mu, 1)\ni = y * μ")
    assert lines(model)[-2:] == ["μ∼Normal(mu,1)", "i_{j}=y_{j}·μ"]


def test_an_enormous_expression_points_to_its_line():
    doubled = "def f(x) = x * x + x\nx = f(f(f(f(f(f(m))))))"
    assert "too long to print: line 15" in lines(extended(doubled))[-1]


@pytest.mark.parametrize("text", SPECS, ids=range(len(SPECS)))
def test_every_documented_spec_has_an_equation_for_each_name(text):
    model = analyse(text, "m.cog", "m")
    assert len(lines(model)) >= len(model.priors | model.definitions) + len(model.observations) + 2 * len(model.states)


@settings(derandomize=True, max_examples=300)
@given(st.text(st.sampled_from(r"\{}$&#^_%~<>[]*'`" + '"ab \n') | st.characters(exclude_categories=["Cs"])))
def test_any_text_stays_text(text):
    tex = notation.words(text).tex.removeprefix("\\textrm{").removesuffix("}")
    symbols = r"\\text(backslash|asciicircum|asciitilde|asciigrave|quotesingle|quotedbl|less|greater|bar)\{\}"
    harmless = rf"\\[#$%&_{{}}]|{symbols}|\\anyletter\{{.\}}\{{\w+\}}|\\ensuremath\{{(-|\\[A-Za-z]+)\}}|\{{\}}"
    assert re.fullmatch(r"[^\\{}$&#^_%~\n]*", re.sub(harmless, "", tex))
    assert notation.words(text).mathml.count("<") == 2


def test_a_regression_reads_like_a_papers():
    priors = "{ intercept ~ Normal(0, 5), b ~ Normal(0, 1), b[n] ~ Cauchy(0, 2), sd ~ HalfNormal(1), corr ~ LKJ(2) }"
    spec = parse_spec(regression("g + n + (g | subject)", priors))
    equations = Equations(spec.model, regressions=spec.regressions())
    assert shown(equations)[1:] == [
        "β_{0}∼Normal(0,5)",
        "β_{k}∼{Normal(0,1) if k=1;Cauchy(0,2) otherwise;",
        "τ_{u,k}∼HalfNormal(1)",
        "Ω_{u,•,•}∼LKJ(2)",
        "u_{subject,•}∼MvNormal(mean=0,scale=τ_{u,•},corr=Ω_{u,•,•})",
        "μ_{i}=β_{0}+u_{subject[i],0}",
        "+(β_{1}+u_{subject[i],1})·x_{1,i}",
        "+β_{2}·n_{i}",
        "y_{i}∼Normal(μ_{i},0.7)",
    ]
    assert "Among its effects, 0 is intercept, 1 is g(y-x), 2 is n." in " ".join(equations.key())


def test_a_regression_leaves_the_users_letters_alone_and_shows_a_splines_prior():
    spec = parse_spec("const beta = 1\n" + regression("smooth(n)"))
    found = shown(Equations(spec.model, regressions=spec.regressions()))
    assert "μ_{i}=γ_{0}" in found and "mu_smooth_n_weight_{n_knot}∼Normal(0,mu_smooth_sd_n)" in found
    assert not [line for line in found if "wave" in line]
