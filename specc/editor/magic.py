"""`%load_ext specc`, then `%%cog name` above a spec: the cell becomes a model called `name`."""

from typing import Any

from specc.api import parse
from specc.errors import SpeccError


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError

    def cog(line: str, cell: str) -> None:
        """Read the cell as a spec and bind the model to a variable: `%%cog name`, or `%%cog` for `model`."""
        name = line.strip() or "model"
        if not name.isidentifier():
            raise UsageError(f"'{name}' cannot be a Python variable. Write: %%cog my_model")
        try:
            shell.user_ns[name] = parse(cell)
        except SpeccError as problem:
            raise UsageError(str(problem)) from None  # IPython shows this kind without a traceback

    shell.register_magic_function(cog, "cell")
