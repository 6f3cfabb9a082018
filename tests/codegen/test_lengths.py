"""The readable program is not much longer than one written by hand."""

import runpy

import pytest

from support.documented import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "lengths.py"))


@pytest.mark.parametrize("backend", SCRIPT["SUFFIXES"])
@pytest.mark.parametrize("spec", SCRIPT["SPECS"])
def test_at_most_half_as_long_again(spec, backend):
    for ours, by_hand in zip(*SCRIPT["lengths"](spec, backend), strict=True):
        assert ours <= 1.5 * by_hand
