"""A formula pasted from R names columns by their headers, and makes factors with a call. A spec does neither."""

import re

from specc.data.starter import StarterFile
from specc.errors import Span, SpeccError

_STRING_OR_NAME = re.compile(r'"[^"]*"|`(?P<quoted>[^`]*)`|(?P<bare>[^\W\d][\w.]*+)(?!\s*(\(|=[^=]))')
_FACTOR_CALL = re.compile(r"(?<![\w.])(?:as[._])?factor\(\s*(\w+)\s*\)")
_COUNTS = re.compile(r"^[^~]*\b(cbind|trials)\s*\(")


def in_spec_names(text: str, file: StarterFile) -> tuple[str, set[str]]:
    """The formula with `resp_rt` for `resp.rt` and `dose` for `factor(dose)`, and the columns that such calls named."""
    if _COUNTS.search(text):
        raise SpeccError(
            "no --family takes counts out of a total. Write the spec for --family poisson with the count as its "
            "outcome, then change its last line to 'observe k ~ Binomial(n, logistic(mu))' and review its priors.",
            Span("--formula"),
        )
    names = {column.header: name for name, column in file.columns.items()}

    def renamed(found: re.Match[str]) -> str:
        header = found["quoted"] or found["bare"]
        return found[0] if found[0] in file.columns else names.get(header, found[0])

    text = _STRING_OR_NAME.sub(renamed, text)
    return _FACTOR_CALL.sub(r"\1", text), set(_FACTOR_CALL.findall(text))
