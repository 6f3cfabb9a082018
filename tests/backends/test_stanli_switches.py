"""Specs that stanli's partition pass miscompiles."""

from pathlib import Path

import pytest

from specc.frontend import load_spec
from specc.plugins import find_backend
from specc.problem import bind
from specc.verify import verify
from specc_stan import stanli_runner

SPECS = [Path(__file__).with_name("miscompiled") / f"{name}.cog" for name in ("recurrence", "mixtures")]


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_the_switch_is_what_keeps_the_density_right(spec, monkeypatch):
    def failed_check():
        return verify(bind(load_spec(spec)), {"stan": find_backend("stan")}, points=5)["stan"].check

    assert failed_check() is None
    monkeypatch.setattr(stanli_runner, "_UNSAFE_PASSES", ("STANLI_NO_REROLL",))
    assert failed_check() == "density", "either stanli is mended, or this spec no longer shows its fault"
