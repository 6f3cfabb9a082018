"""What an exported PyMC or NumPyro model predicts at one point, by that library's own tools, in the IR's coding."""

from functools import partial

import numpy as np

from specc.codegen import can_predict, is_rating, run_module
from specc.ir import Drawn


def _sites(program, fresh_printer):
    """For each outcome, the variable that predicts it and its distribution."""
    fresh_printer.text()
    own = {each.name: (fresh_printer.sites[each.name], each.dist) for each in program.observed if can_predict(each)}
    drawn = [step for step in program.all_steps if isinstance(step, Drawn) and step.outcome]
    return own | {step.outcome: (fresh_printer.drawn_sites[step.outcome], step.dist) for step in drawn}


def _parts(executable):
    program = executable.program
    printer = executable.compiled.backend.printer_for(program)(program)
    options = {"predict": True} if program.readable.predictions else {}
    return printer.names, _sites(program, printer), options


def of_pymc(executable, point, count, seed):
    import pymc as pm
    from pytensor.graph.replace import clone_replace

    from specc_pymc.packing import packed
    from specc_pymc.runner import exact_and_quiet

    names, sites, options = _parts(executable)
    with exact_and_quiet():
        model = run_module(executable.compiled.files, "model.py")["build_model"](**executable.inputs, **options)
        given = {
            model[names.of(name)]: x[0] for name, x in packed(executable.program, executable.sampled(point)).items()
        }
        fixed = {rv: rv.type.filter_variable(pm.pytensorf.pt.as_tensor(x)) for rv, x in given.items()}
        variables = clone_replace([model[site] for site, _ in sites.values()], fixed)
        draws = pm.draw(variables, count, random_seed=seed, mode="FAST_COMPILE")
    return {name: x + is_rating(dist) for (name, (_, dist)), x in zip(sites.items(), draws, strict=True)}


def of_numpyro(executable, point, count, seed):
    import jax
    from numpyro.handlers import uncondition
    from numpyro.infer import Predictive

    from specc_numpyro.runner import as_the_model_sets_jax

    names, sites, options = _parts(executable)
    with as_the_model_sets_jax:
        model = run_module(executable.compiled.files, "model.py")["model"]
        inputs = {name: x if isinstance(x, int) else jax.numpy.asarray(x) for name, x in executable.inputs.items()}
        given = {names.of(name): np.repeat(x, count, axis=0) for name, x in executable.sampled(point).items()}
        predictive = Predictive(uncondition(partial(model, **inputs, **options)), given)
        draws = predictive(jax.random.key(seed))
    return {name: np.asarray(draws[site]) + is_rating(dist) for name, (site, dist) in sites.items()}
