"""A `centered` or `noncentered` that suits the data badly is obeyed, and pointed out."""

import numpy as np
import pandas as pd
import pytest

import specc
from support.commands import command, command_json

SPEC = """\
table t from "t.csv" {{ g: factor, y: real }}
tau ~ HalfNormal(2)
u[g] ~ Normal(0, tau) {modifier}
observe y ~ Normal(u[g], {noise})
"""


def write(folder, modifier, noise, groups=30):
    """Each group has four rows, so it keeps about `noise² / (noise² + 4)` of its prior variance."""
    rng, g = np.random.default_rng(0), np.arange(4 * groups) % groups
    pd.DataFrame({"g": g, "y": rng.normal(rng.normal(size=groups)[g], noise)}).to_csv(folder / "t.csv", index=False)
    (folder / "m.cog").write_text(SPEC.format(modifier=modifier, noise=noise))
    return folder / "m.cog"


@pytest.mark.parametrize(
    ("modifier", "noise", "better"), [("noncentered", 0.5, "centered"), ("centered", 8, "noncentered")]
)
def test_the_advice_names_the_line_and_a_cure_that_works(tmp_path, modifier, noise, better):
    slow = command_json("fit", write(tmp_path, modifier, noise), "--seed", 1)
    (advice,) = slow["advice"]
    assert f"m.cog:3: '{modifier}' slows" in advice
    assert f"Write '{better}'" in advice
    cured = command_json("fit", write(tmp_path, better, noise), "--seed", 1)
    assert cured["advice"] == []
    assert cured["parameters"]["tau"]["ess_bulk"] > 2 * slow["parameters"]["tau"]["ess_bulk"]


@pytest.mark.parametrize(("modifier", "groups"), [("", 30), ("noncentered", 5)])
def test_there_is_none_without_a_modifier_or_with_few_groups(tmp_path, modifier, groups):
    assert command_json("fit", write(tmp_path, modifier, 0.5, groups), "--seed", 1)["advice"] == []


def test_advice_is_no_sign_of_trouble(tmp_path, caplog):
    spec, saved = write(tmp_path, "noncentered", 0.7), tmp_path / "fit.nc"
    for done in (command("fit", spec, "--seed", 1, "--strict", "-o", saved), command("summary", saved)):
        assert (done.code, "No sign of trouble" in done.out, done.err.count("Advice: ")) == (0, True, 1)
    caplog.clear()
    fit = specc.load(spec).fit(seed=1)
    assert (fit.diagnostics, caplog.messages) == ([], [f"Advice: {fit.advice[0]}"])
