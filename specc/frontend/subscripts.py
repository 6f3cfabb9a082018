"""`x[…]`: which axis each subscript consumes. Their order never matters."""

from specc.errors import SpeccError
from specc.frontend.phrases import Arguments, Phrase
from specc.ir.expr import Dims, Expr, Position, Ref, base, take, twin, without
from specc.syntax import one_line, spec_string
from specc.words import did_you_mean


def subscript(subject: Phrase, arguments: Arguments) -> Expr:
    dims = subject.value.dims
    try:
        return _picked(subject, arguments)
    except SpeccError as problem:
        raise _unquoted_label(arguments, dims) or problem from None


def _unquoted_label(arguments: Arguments, dims: Dims) -> SpeccError | None:
    """`b[load(high-low)]` is how a summary prints it, but in a spec that is a call."""
    written = [(index, one_line(index.node)) for index in arguments.positional if index.label is None]
    written += [(first, f"{one_line(first.node)}:{one_line(second.node)}") for first, second in arguments.pairs]
    labels = {label.replace(" ", ""): label for dim in dims for label in arguments.owner.scope.labels(dim) or ()}
    for index, text in written:
        if not index.scope.is_dim(text) and (label := labels.get(text.replace(" ", ""))):
            return index.error(f"in a spec, a label needs quotes: {spec_string(label)}.")
    return None


def _picked(subject: Phrase, arguments: Arguments) -> Expr:
    value = subject.value
    if arguments.pairs:
        raise arguments.pairs[0][0].error("a subscript cannot be a range. To name an axis, write [dimension=label].")
    if not value.dims:
        raise subject.error(f"'{subject.text}' is a single value, so it takes no subscript.")
    mapping: dict[str, Expr] = {}
    for name, index in arguments.named.items():
        if name not in value.dims:
            raise arguments.owner.error(_lacks(subject, name) + did_you_mean(name, value.dims), name)
        mapping[str(name)] = index.pointing_into(name)
    factors = [index for index in arguments.positional if index.label is None]
    for index in factors:
        if not index.value.type.dim:
            raise index.error(
                f"a subscript is a factor or a label, but '{index.text}' is a number. Declare a column as "
                f"'factor of {base(value.dims[0])}', or choose with 'if'."
            )
    # A dimension keeps its own axis, so it chooses before the factors do.
    for index in sorted(factors, key=lambda index: not isinstance(index.value, Position)):
        mapping[_factor_axis(subject, index, factors, without(value.dims, mapping))] = index.value
    labels = [index for index in arguments.positional if index.label is not None]
    free = without(value.dims, mapping)
    if len(labels) == 2 and isinstance(value, Ref) and set(free) == subject.scope.correlations.get(value.name):
        # The matrix is symmetric, so either label may take either axis.
        mapping |= {axis: index.pointing_into(axis) for axis, index in zip(free, labels, strict=True)}
        return take(value, mapping)
    for index in sorted(labels, key=lambda index: len(_declaring(index, free)) != 1):
        axis = _label_axis(subject, index, free, without(free, mapping))
        mapping[axis] = index.pointing_into(axis)
    return take(value, mapping)


def _lacks(subject: Phrase, dim: str) -> str:
    return f"'{subject.text}' has no dimension '{dim}'; it has [{', '.join(subject.value.dims)}]."


def _factor_axis(subject: Phrase, index: Phrase, factors: list[Phrase], free: Dims) -> str:
    dim = index.value.type.dim or ""
    options = [axis for axis in (dim, twin(dim)) if axis in free]
    if not options:
        taken = any(base(axis) == dim for axis in subject.value.dims)
        raise index.error(f"two subscripts pick along '{dim}'." if taken else _lacks(subject, dim))
    if len(options) == 1:
        return options[0]
    rivals = [other for other in factors if other is not index and other.value.type.dim == dim]
    if isinstance(index.value, Position) and rivals:
        return index.value.dim
    if isinstance(index.value, Position) or rivals:
        raise index.error(
            f"'{subject.text}' has both {dim} and {twin(dim)}, and the order of subscripts never matters. "
            f"Name the axis: {subject.text}[{dim}=…, {twin(dim)}=…]."
        )
    return dim


def _declaring(index: Phrase, axes: Dims) -> list[str]:
    return [axis for axis in axes if index.label in index.scope.positions[base(axis)]]


def _label_axis(subject: Phrase, index: Phrase, free: Dims, left: Dims) -> str:
    """`free` are the axes that no factor or name took, and `left` those of them that no other label took."""
    options = _declaring(index, left) or left
    if len(options) == 1:
        return options[0]
    if not options:
        raise index.error(f"too many subscripts: '{subject.text}' has [{', '.join(subject.value.dims)}].")
    known = [label for axis in free for label in (index.scope.labels(axis) or ())[:1000]]
    advice = "" if index.label in known else did_you_mean(index.label or "", known)
    raise index.error(
        f"cannot tell which dimension of '{subject.text}' the label {index.text} belongs to.{advice} "
        f"Name the axis: {subject.text}[{options[-1]}={index.text}]."
    )
