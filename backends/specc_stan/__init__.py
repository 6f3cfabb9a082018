"""The Stan backend."""

from pathlib import Path
from typing import Any

from specc.codegen import emit_preparation, model_dims, to_json
from specc.ir import Dialect, Program
from specc.plugins import Backend, Emitted, Runner, Wording, installed_version
from specc_stan.layout import Layout
from specc_stan.printer import FAMILIES, StanProgram
from specc_stan.readable import READABLE, ReadableLayout, ReadableProgram, run_script, without_predictions


class StanBackend(Backend):
    dialect = Dialect(
        frozenset(FAMILIES),
        frozenset({"interval", "mixed_interval", "ordered", "simplex", "cholesky_corr"}),
        checks_arguments=True,
        lazy_branches=True,
    )
    readable_dialect = READABLE
    engines = ("stanli", "cmdstan")
    wording = Wording("Stan", '"stanli<0.25"', "`python run.py --cmdstan` uses CmdStan, and needs `cmdstanpy` too.", 1)

    def emit(self, program: Program) -> Emitted:
        if program.readable:
            readable = ReadableProgram(program)
            layout: Layout = ReadableLayout(program)
            model, script = readable.text(), run_script(readable)
        else:
            layout = Layout(program)
            model, script = StanProgram(program).text(), Path(__file__).with_name("run.py.txt").read_text("utf-8")
        sizes = layout.sizes(model_dims(program))
        preparation = emit_preparation(
            program, layout.names, axes=lambda ref: layout.storage(ref).axes, one_based=True, sizes=sizes
        )
        return Emitted({"model.stan": model, "prepare.py": preparation, "run.py": script}, "model.stan")

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_stan.values import Values

        code = emitted.files["model.stan"]
        code = without_predictions(code) if program.readable else code
        if engine == "cmdstan":
            from specc_stan.cmdstan_runner import CmdStanRunner

            return CmdStanRunner(code, Values(program, inputs))
        from specc_stan.stanli_runner import StanliRunner

        return StanliRunner(code, Values(program, inputs))

    def version(self, engine: str) -> str | None:
        if engine == "stanli":
            return installed_version("stanli")
        from specc_stan.cmdstan_install import find_cmdstan

        found = find_cmdstan()
        return found.version if found else None

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Any]) -> dict[str, str]:
        from specc_stan.values import Values

        return {"stan_data.json": to_json(inputs), "starts.json": to_json(Values(program, inputs).to_stan(starts))}

    def starts_quickly(self, engine: str) -> bool:
        return engine == "stanli"

    def set_up(self, engine: str) -> str:
        if engine != "cmdstan":
            return super().set_up(engine)
        from specc_stan.cmdstan_install import find_cmdstan, install_cmdstan

        found = find_cmdstan() or install_cmdstan()
        return f"CmdStan {found.version} is in {found.path}"


backend = StanBackend()
