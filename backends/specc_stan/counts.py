"""Stan's families take their counts as integers, which have 32 bits."""

from specc.errors import SpeccError

_LARGEST = 2**31 - 1


def require_small(count: float, where: str) -> None:
    if count > _LARGEST:
        raise SpeccError(
            f"the count {count:,.0f} {where} is too large for Stan, whose counts end at {_LARGEST:,}. "
            "The backends numpyro and pymc can take it: add --backend numpyro."
        )


def count_literal(count: float) -> str:
    """Elsewhere a large number is printed as a real one, so that no sum of such can overflow."""
    require_small(count, "in the spec")
    return str(int(count))
