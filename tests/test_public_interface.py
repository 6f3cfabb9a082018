"""What later versions must keep, as `public_interface.txt` lists it. A line there may be added to, but never cut."""

import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from typer.main import get_command

import specc
from specc import plugins, testing
from specc.api.arguments import Look
from specc.cli.application import app
from specc.plots.style import new_figure
from specc.predict import Prediction
from specc.simulate import Simulation
from support.commands import command
from support.posteriors import fit_at

# Our own backends share these with the compiler. The manual does not name them, or says that they may change.
INTERNAL = {
    "Backend": {"dialect", "readable_dialect", "splits_chains", "wording"},
    "Probe": {"log_likelihood"},
    "Runner": {"staged_sampler"},
    "Sampling": {"until_settled"},
}


def signature(function, without=()):
    whole = inspect.signature(function)
    kept = [each for name, each in whole.parameters.items() if name not in ("self", *without)]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in kept]))


def members(kind, inherited=Exception):
    names = {*dir(kind), *inspect.get_annotations(kind)} - {*dir(inherited), *INTERNAL.get(kind.__name__, ())}
    if is_dataclass(kind):
        names -= {field.name for field in fields(kind)}
    for name in sorted(name for name in names if not name.startswith("_")):
        member = getattr(kind, name, None)
        yield name + (signature(member) if inspect.isfunction(member) else "")


def python_lines(module):
    for name in module.__all__:
        value, full = getattr(module, name), f"{module.__name__}.{name}"
        if value is plugins.Program or not callable(value):  # a program is only to be passed on
            yield full
        elif inspect.isfunction(value) or is_dataclass(value):
            yield full + signature(value, INTERNAL.get(name, ()))
        else:
            yield full
            yield from (f"{full}.{member}" for member in members(value))


def other_lines():
    """The keywords that signatures hide, and the attributes of what methods return."""
    yield f"**look: {', '.join(Look.__annotations__)}"
    for kind in (Prediction, Simulation):
        yield f"{kind.__name__}: {', '.join([*(field.name for field in fields(kind)), *members(kind)])}"
    yield f"Figure: {', '.join(members(type(new_figure()[0]), Figure))}"


def command_lines(words, group):
    arguments = [each.name.upper() for each in group.params if each.param_type_name == "argument"]
    options = [each for each in group.params if each.param_type_name == "option"]
    yield " ".join([*words, *arguments, *sorted(flag for each in options for flag in each.opts + each.secondary_opts)])
    for name, member in sorted(getattr(group, "commands", {}).items()):
        yield from command_lines([*words, name], member)


def test_names_signatures_commands_and_flags_are_as_listed():
    command("--version")  # running any command registers them all
    found = [line for module in (specc, plugins, testing) for line in python_lines(module)]
    found += [*other_lines(), *command_lines(["specc"], get_command(app))]
    assert found == Path(__file__).with_name("public_interface.txt").read_text("utf-8").splitlines()


def test_a_mistyped_keyword_is_not_taken_for_one_of_a_figure():
    text = "m ~ Normal(0, 1)"
    model, fit = specc.parse(text), fit_at(text, None, draws=4, m=0)
    calls = {
        "compare": lambda: specc.compare([fit], units="subject"),
        "evidence": lambda: model.evidence({"m": 0}, units="subject"),
        "means": lambda: fit.means(units="subject"),
        "plot": lambda: fit.plot(units="subject"),
    }
    for name, call in calls.items():
        with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'units'"):
            call()
