"""The Stan backend."""

from pathlib import Path
from typing import Any

from specc.codegen import emit_preparation, to_json
from specc.ir import Dialect, Program
from specc.plugins import Backend, Emitted, Runner, Wording, installed_version
from specc_stan.layout import Layout
from specc_stan.printer import FAMILIES, StanProgram


class StanBackend(Backend):
    dialect = Dialect(
        frozenset(FAMILIES),
        frozenset({"interval", "mixed_interval", "ordered", "simplex", "cholesky_corr"}),
        checks_arguments=True,
        lazy_branches=True,
    )
    engines = ("stanli", "cmdstan")
    wording = Wording("Stan", "stanli", "`python run.py --cmdstan` uses CmdStan, and needs `cmdstanpy` too.", 1)

    def emit(self, program: Program) -> Emitted:
        layout = Layout(program)
        files = {
            "model.stan": StanProgram(program).text(),
            "prepare.py": emit_preparation(
                program, layout.names, axes=lambda ref: layout.storage(ref).axes, one_based=True
            ),
            "run.py": Path(__file__).with_name("run.py.txt").read_text("utf-8"),
        }
        return Emitted(files, "model.stan")

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_stan.values import Values

        if engine == "cmdstan":
            from specc_stan.cmdstan_runner import CmdStanRunner

            return CmdStanRunner(emitted.files["model.stan"], Values(program, inputs))
        from specc_stan.stanli_runner import StanliRunner

        return StanliRunner(emitted.files["model.stan"], Values(program, inputs))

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
