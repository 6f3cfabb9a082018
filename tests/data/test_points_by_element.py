"""A point whose elements are named as a summary names them."""

import pytest

from specc import SpeccError
from specc.problem import read_point
from support.compiled import problem_of

PROBLEM = problem_of("""dim k = ("a", "b")\nm[k] ~ Normal(0, 1)\nr[k, k'] ~ LKJ(2)""")


def test_elements_may_come_in_any_order_and_a_correlation_once():
    point = read_point(PROBLEM, {"m[b]": 2, "r[a,b]": 0.3, "m[a]": 1})
    assert (point["m"].tolist(), point["r"].tolist()) == ([[1, 2]], [[[1, 0.3], [0.3, 1]]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"m[a]": 1}, r"Add 'm\[b\]'"),
        ({"m[c]": 1}, "not an element of 'm'"),
        ({"m[a]": 1, "m": [1, 2]}, "both whole and by element"),
        ({"m[a]": 1, "m[b]": "two"}, "numbers"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(SpeccError, match=message):
        read_point(PROBLEM, given, partial=True)
