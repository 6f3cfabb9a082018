"""The command line: arguments, rendering and exit codes. A file here adds its commands with `@command`."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module, util
from types import FrameType

from specc.errors import CheckFailed, SpeccError

_COMMAND_FILES = (
    "specs",
    "checking",
    "fitting",
    "optimizing",
    "means",
    "evidence",
    "predicting",
    "showing",
    "many_fits",
    "datafiles",
    "editing",
    "installation",
)
_INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process, and return its exit code."""
    try:
        from specc.cli.application import app, command

        for name in _COMMAND_FILES:
            import_module(f"{__name__}.{name}")
        if "fit" in arguments[:1]:
            _put_off_f2py()
        app(list(arguments), prog_name="specc")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except SpeccError as problem:
        print(problem, file=sys.stderr)
        return 1 if isinstance(problem, CheckFailed) else 2
    except MemoryError:
        print("This needs more memory than is free. Try fewer draws, chains or rows.", file=sys.stderr)
        return 2
    except OSError as problem:  # such as a full disk, beneath standard output or a sampler's own files
        print(f"specc could not go on: {problem}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def main() -> None:
    # A short run is mostly imports, which leave no garbage to look for. A command that fits many times does leave some.
    gc.set_threshold(500_000 if "fit" in sys.argv[1:2] else 100_000)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own reserves 1 GB, which `ulimit -v` counts
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin, one on every core
    _hide_libraries_notices()
    _stop_cleanly_when_terminated()
    # C libraries and child processes write to descriptor 1, so results get a descriptor of their own.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace", buffering=1)
    os.dup2(2, 1)
    if isinstance(sys.stderr, io.TextIOWrapper):  # on Windows, a log of both streams would mix two encodings
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = run(sys.argv[1:])
    if code == _INTERRUPTED:
        print("Stopped.", file=sys.stderr, flush=True)
        os._exit(code)  # a normal exit would wait for the sampler's threads
    try:
        sys.stdout.flush()
    except OSError:  # `run` has said so, and a normal exit would say it again
        os._exit(code or 2)
    gc.freeze()
    sys.exit(code)


def _hide_libraries_notices() -> None:
    """PyMC imports ArviZ, which announces its plans once a day. The resource tracker says that it tidies up."""
    warnings.filterwarnings("ignore", category=FutureWarning, module="arviz$")
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker,ignore::FutureWarning:arviz")  # for workers


def _put_off_f2py() -> None:
    """SciPy imports every part of NumPy, and the Fortran tools take as long as all the rest. They load if used."""
    numpy = import_module("numpy")
    if "numpy.f2py" not in sys.modules and (spec := util.find_spec("numpy.f2py")) and spec.loader:
        spec.loader = util.LazyLoader(spec.loader)
        vars(numpy)["f2py"] = sys.modules[spec.name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


def _stop_cleanly_when_terminated() -> None:
    """`kill` and a cluster's time limit act like Ctrl-C, so that no worker or scratch folder stays behind."""

    def samplers_handler() -> Callable[[int, FrameType | None], object] | None:
        """A sampler sets its own while it runs, as it would swallow an exception."""
        handler = signal.getsignal(signal.SIGINT)
        return handler if callable(handler) and handler is not signal.default_int_handler else None

    def repeat() -> None:
        if samplers_handler():
            signal.raise_signal(signal.SIGTERM)

    def interrupt(_: int, frame: FrameType | None) -> None:
        if handler := samplers_handler():
            # stanli drops a signal that comes as one stage of the warm-up ends, and nobody sends `kill` twice.
            again = threading.Timer(2, repeat)
            again.daemon = True
            again.start()
        (handler or signal.default_int_handler)(signal.SIGINT, frame)

    signal.signal(signal.SIGTERM, interrupt)
    if hasattr(os, "register_at_fork"):  # a sampler ends its own children with this signal
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
