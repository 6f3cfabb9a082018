"""Keeping the everyday tests short."""

import pytest


def slow_but_for(everyday, cases, name=lambda case: case):
    """All the cases, of which only those named in `everyday` run without the slow tests."""
    return [
        pytest.param(case, id=str(name(case)), marks=() if name(case) in everyday else pytest.mark.slow)
        for case in cases
    ]
