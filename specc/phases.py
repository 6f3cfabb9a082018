"""What a fit is busy with, for whoever listens to the logger `specc.phases`. The command line does."""

import logging

PHASES = logging.getLogger(__name__)
SUMMARISING = "summarising"  # the last, which begins once the fit is saved


def announce(phase: str) -> None:
    PHASES.info(phase)
