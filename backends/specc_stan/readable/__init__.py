"""The program that people read. It extends the tuned printer, and differs from it where a person would."""

from specc_stan.readable.dialect import READABLE
from specc_stan.readable.layout import LOG_LIK, ReadableLayout
from specc_stan.readable.printer import ReadableProgram, without_predictions
from specc_stan.readable.script import run_script
