"""The readable program is not much longer than one written by hand."""

import runpy

import pytest

from support.documented import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "lengths.py"))


@pytest.mark.parametrize("backend", SCRIPT["SUFFIXES"])
@pytest.mark.parametrize("spec", SCRIPT["SPECS"])
def test_at_most_half_as_long_again(spec, backend):
    (lines, tokens), (lines_by_hand, tokens_by_hand) = SCRIPT["lengths"](spec, backend)
    assert tokens <= 1.5 * tokens_by_hand
    # A regression's names are longer than those written by hand, so Python's formatter spreads a call over more lines.
    if backend == "stan" or "regression" not in spec:
        assert lines <= 1.5 * lines_by_hand
