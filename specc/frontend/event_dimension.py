"""A distribution's `over`, where the spec leaves it out and only one is possible."""

from specc.frontend.phrases import Phrase, Site
from specc.ir import FAMILIES, Coding, Event, written_name
from specc.ir.expr import Expr, base, twin, union, without


def infer_over(name: str, values: dict[str, Expr], site: Site, owner: Phrase) -> str:
    options = _options(name, values, site, owner)
    if len(options) == 1:
        return options[0]
    if name.startswith("MvNormal") and not options:
        raise owner.error("MvNormal's corr= or cov= must be a matrix, with a dimension and its twin: R[k, k'].")
    if name == "LKJ" and not options:
        raise owner.error("LKJ describes a matrix, with a dimension and its twin: R[k, k'] ~ LKJ(2).")
    advice = " or ".join(f"over={dim}" for dim in options) or "over=, and give its arguments that dimension"
    raise owner.error(f"cannot tell which dimension {written_name(name)} runs over. Add {advice}.")


def _options(name: str, values: dict[str, Expr], site: Site, owner: Phrase) -> list[str]:
    family = FAMILIES[name]
    along = union(*(values[argument].dims for argument in family.along))
    if family.uses_twin:
        dims = list(values.values())[-1].dims if family.along else site.dims
        return [dim for dim in dims if dim == base(dim) and twin(dim) in dims]
    if family.event is Event.VECTOR:
        options = without(site.dims, [site.mixed, *(values["n"].dims if "n" in values else ())])
        if name == "Multinomial":
            options = tuple(dim for dim in options if dim in along) or options
        # One draw a row, along the only other dimension.
        across = [dim for dim in options if owner.scope.dims[base(dim)].origin != "rows"]
        return across if len(across) == 1 and across[0] in along else list(options)
    spare = list(without(along, site.dims))
    if site.choices and family.coding is not Coding.RATING:
        return [dim for dim in spare if base(dim) == site.choices] or spare or [site.choices]
    return spare
