"""Emitted code is what users read and publish, so any change to it must be seen. `make snapshots` renews the files."""

import os
from pathlib import Path

import pytest

import specc
from specc.frontend import load_spec
from specc.problem import bind
from support.compiled import compiled_for
from support.documented import ROOT

SPECS = ["every_each", "tallying", "crossed_effects", "rescorla_wagner", "diffusion", "latent_mixture"]


def printed(spec, backend):
    """What `specc compile` prints."""
    return specc.load(spec).compile(backend)


def tuned(spec, backend):
    """The model and its data preparation, with the rewrites that pay for the spec's own data."""
    emitted = compiled_for(bind(load_spec(spec)), backend).emitted
    return "\n".join(f"==> {name} <==\n{emitted.files[name]}" for name in (emitted.main, "prepare.py"))


@pytest.mark.parametrize("form", [printed, tuned])
@pytest.mark.parametrize("backend", ["stan", "pymc", "numpyro"])
@pytest.mark.parametrize("name", SPECS)
def test_emitted_code_is_as_it_was(name, backend, form):
    text = form(ROOT / "specs" / f"{name}.cog", backend)
    snapshot = Path(__file__).with_name(name) / f"{backend}_{form.__name__}.txt"
    if os.environ.get("SPECC_RENEW_SNAPSHOTS"):
        snapshot.parent.mkdir(exist_ok=True)
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8"), "If the change is meant, run 'make snapshots'."
