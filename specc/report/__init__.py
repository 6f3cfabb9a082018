"""A fit written up: one self-contained page, or LaTeX."""

from specc.report.document import write_report
from specc.report.rendering import fit_html, model_html
