"""What a fit is busy with, for whoever listens to the logger `specc.phases`. The command line does."""

import logging

PHASES = logging.getLogger(__name__)
ADVICE = logging.getLogger("specc.advice")  # not a warning, which a caller may have made an error
SUMMARISING = "summarising"  # the last, which begins once the fit is saved


def announce(phase: str, iterations: int | None = None) -> None:
    """`iterations` is how many each chain is now to run in all, if that has changed."""
    PHASES.info(phase, extra={"iterations": iterations})
