"""specc from Python, with its defaults or with a choice taken away."""

import re
import time
from importlib import import_module
from typing import Any

from benchmarks.contenders import Compiler, Fitted, Job, Sampler
from benchmarks.workloads import FIXED_CHOICES

LIBRARIES = ("specc-lang", "stanli", "llvmlite")


def load(job: Job) -> Compiler:
    time.perf_counter = time.process_time  # so that a fit times its own phases in CPU seconds
    # specc imports these on first use, but no contender's imports count as compilation.
    for module in ("specc", "specc.inference", "specc.data.dataset", "specc_stan.stanli_runner", "specc_native.runner"):
        import_module(module)
    workload = job.workload

    def compile_spec() -> Sampler:
        began = time.process_time()
        model = _model(job)
        parsing = time.process_time() - began

        def sample(seed: int) -> Fitted:
            fit = model.fit(
                data=job.files,
                chains=workload.chains,
                warmup=workload.warmup,
                draws=workload.draws,
                target_accept=workload.target_accept,
                optimize=job.contender != "unoptimised",
                seed=seed,
            )
            taken = fit.seconds
            seconds = {"compile": parsing + taken["compile"] + taken["check"], "sample": taken["sample"]}
            return Fitted(fit._posterior.values, fit.divergences, fit._posterior.stats["n_steps"].mean(), seconds)

        return sample

    return compile_spec


def _model(job: Job) -> Any:
    import specc
    from specc.frontend import parse_spec

    workload, modifiers = job.workload, {}
    if job.contender in FIXED_CHOICES:
        modifiers = dict.fromkeys(workload.hierarchies, job.contender)
    elif job.contender == "unoptimised":
        modifiers = dict.fromkeys(workload.funnels, "noncentered")
    if not modifiers:
        return specc.load(workload.spec)
    text = workload.spec.read_text("utf-8")
    for name, modifier in modifiers.items():
        text, found = re.subn(rf"(?m)^{name}\[.*~.*$", rf"\g<0> {modifier}", text)
        assert found == 1, f"the spec has no single prior for '{name}'"
    return specc.Model(parse_spec(text, workload.spec.name, workload.spec.parent))
