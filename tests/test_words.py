import pytest

from specc.words import did_you_mean

KNOWN = ["value", "sin", "mean", "Normal", "HalfNormal", "Bernoulli", "sigma", "shape", "x", "b1", "rt", "subject_id"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("sgima", "sigma"), ("sigm", "sigma"), ("sigmaa", "sigma"), ("signa", "sigma"), ("tr", "rt"), ("X", "x")],
        *[("half_normal", "HalfNormal"), ("Bernuli", "Bernoulli"), ("Subject ID", "subject_id")],
    ],
)
def test_a_slip_is_recognised(typed, meant):
    assert did_you_mean(typed, KNOWN) == f" Did you mean '{meant}'?"


@pytest.mark.parametrize("typed", ["scale", "spline", "median", "ZeroSumNormal", "y", "b2", "", "_"])
def test_another_word_is_not(typed):
    assert did_you_mean(typed, KNOWN) == ""


def test_the_nearest_name_is_suggested():
    assert did_you_mean("conditon", ["condition", "conditions"]) == " Did you mean 'condition'?"
