"""What an exported Stan program predicts at one point."""

import re

import numpy as np
import stanli

from specc.codegen import to_json
from specc.ir import Coding
from specc.process import environment
from specc_stan.readable import ReadableProgram
from specc_stan.values import Values

MODEL_BLOCK = re.compile(r"^model \{\n.*?^\}\n", re.DOTALL | re.MULTILINE)
UNMOVING = {"step_size": 1e-300, "max_depth": 1, "adapt_engaged": False}


def predictions(executable, point, count, seed):
    """By outcome, [count, *cells], and a last axis for `rt, response`. They are coded as in the IR.

    `point` holds the spec's parameters, each with a leading axis of 1.
    """
    program, values = executable.program, Values(executable.program, executable.inputs)
    code = MODEL_BLOCK.sub("model {\n}\n", executable.compiled.emitted.files["model.stan"])
    with environment(STANLI_NO_REROLL="1", STANLI_NO_PARTITION="1"):
        model = stanli.Model(stan_code=code, data=to_json(executable.inputs))
    start = model.unconstrain(to_json(values.to_stan(executable.sampled(point))[0]))
    fit = model.sample(chains=1, warmup=0, samples=count, inits=start, seed=seed, refresh=0, **UNMOVING)

    printed, found = ReadableProgram(program), {}
    for outcome, ref in printed.outcomes.predicted.items():
        name, observe = printed.names.of(ref), program.readable.source.observations[outcome]
        if name not in fit:  # it has no cells
            found[outcome] = np.empty((count, *(values.sizes.get(dim.rstrip("'"), 2) for dim in ref.dims)))
            continue
        drawn = found[outcome] = np.array(fit[name])
        if observe.dist.outcome.traits.coding is Coding.CHOICE:
            (drawn[..., 1] if len(observe.outcomes) == 2 else drawn)[...] -= 1
    return found
