"""`table`: a dimension of rows, and columns over it."""

from dataclasses import replace

from lark import Token

from specc.frontend.definitions import read_target
from specc.frontend.modifiers import check_interval
from specc.frontend.phrases import Arguments, Context, Phrase, distinct_labels, unquote
from specc.ir import Column, Dim, Table, refs
from specc.ir.expr import BOOL, INT, REAL, Expr, Ref, Stage, Type, base, factor, twin
from specc.syntax import Node
from specc.words import did_you_mean

_NUMERIC = {"real": REAL, "int": INT, "bool": BOOL}
TYPES = (*_NUMERIC, "factor", "ordered", "joined")
_FOREIGN = {
    **dict.fromkeys(["float", "double", "numeric", "number"], "real"),
    **dict.fromkeys(["str", "string", "text", "character", "category", "categorical"], "factor"),
    **{"integer": "int", "count": "int", "logical": "bool", "binary": "bool", "ordinal": "ordered"},
}


def table(context: Context, node: Node) -> Table:
    scope = context.scope
    name, path, key, column_list, where = node.children
    if path is not None and not unquote(path):
        raise scope.error("the table needs the path of its file between the quotes.", path)
    # Bounds are read first, so that they cannot rest on the table that they check.
    bounds = [_bounds(context, column.children[3]) for column in column_list.children]
    span = scope.source.span(node)
    scope.declare_dim(Dim(str(name), "keys" if key else "rows", span))
    columns = tuple(_column(context, str(name), *pair) for pair in zip(column_list.children, bounds, strict=True))
    condition = None
    if where:
        phrase = replace(context, filtering=True).phrase(where.children[0])
        condition = phrase.within(phrase.data("a table's filter", phrase.condition()), (name,), f"a row of '{name}'")
        if derived := [column for column in columns if column.parts and column.ref in refs(condition)]:
            raise phrase.error(f"'{derived[0].ref.name}' is made after the rows are chosen. Test its parts instead.")
    file = unquote(path) if path else ""
    return Table(str(name), file, columns, span, _header(key.children[0]) if key else None, condition)


def _header(token: Token) -> str:
    return unquote(token) if token.type == "STRING" else str(token)


def _bounds(context: Context, interval: Node | None) -> tuple[Expr, Expr] | None:
    if interval is None:
        return None
    lower, upper = (context.phrase(end).scalar_data("a column's bound") for end in interval.children)
    check_interval(Phrase(interval, context), lower, upper, may_meet=True)
    return lower, upper


def _column(context: Context, rows: str, node: Node, bounds: tuple[Expr, Expr] | None) -> Column:
    scope = context.scope
    target, type_node, optional, interval, header_token = node.children
    name, across = read_target(scope, target)
    if len(across) > 1 or (across and scope.order[base(across[0])] >= scope.order[rows] and across[0] != twin(rows)):
        raise scope.error("a wide column runs across one dimension, which is declared before its table.", target)
    placeholder = f"{{{across[0]}}}" if across else ""
    header = _header(header_token) if header_token else placeholder or str(name)
    if placeholder not in header:
        raise scope.error(f'a wide column has one header for each label, so write "{header}{placeholder}".', node)
    scope.check_new(name)
    if type_node.children[0] == "joined":
        return _joined(Phrase(type_node, context), rows, node)
    kind, owns_levels, exact = _type(Phrase(type_node, context), name)
    if bounds and kind.dim:
        raise scope.error("a factor has labels, not bounds. List them: factor(1, 2, 3).", interval)
    ref = Ref(str(name), (rows, *across), kind, Stage.DATA)
    scope.declare(ref, name)
    scope.columns[ref.name] = Column(ref, header, scope.source.span(node), bool(optional), bounds, owns_levels, exact)
    return scope.columns[ref.name]


def _joined(phrase: Phrase, rows: str, node: Node) -> Column:
    """`class_in_school: joined(school, class)` is in no file. It may be missing where one of its parts may."""
    scope = phrase.scope
    target, _, *extras = node.children
    (name, across), (_, argument_list, of) = target.children, phrase.node.children
    if across or of or any(extras):
        raise scope.error(f"a joined column takes only its parts, as in '{name}: joined(school, class)'.", node)
    parts = []
    for part in argument_list.children if argument_list else ():
        column = scope.columns.get(part.children[0]) if part.data == "name" else None
        if column is None or column.ref.dims != (rows,) or not column.ref.type.dim:
            raise scope.error("a part of a joined column must be a factor that this table declares above it.", part)
        parts.append(column)
    names = tuple(part.ref.name for part in parts)
    if len(set(names)) < max(2, len(names)):
        raise phrase.error("a joined column needs two or more different factors, as in 'joined(school, class)'.")
    scope.declare_dim(Dim(str(name), "levels", scope.source.span(name)))
    ref = Ref(str(name), (rows,), factor(name), Stage.DATA)
    scope.declare(ref, name)
    optional = any(part.optional for part in parts)
    scope.columns[ref.name] = Column(ref, ref.name, scope.source.span(node), optional, owns_levels=True, parts=names)
    return scope.columns[ref.name]


def _type(phrase: Phrase, column: Token) -> tuple[Type, bool, bool]:
    """The type, whether it declares a dimension, and whether its labels are told apart by case."""
    scope = phrase.scope
    kind, argument_list, target = phrase.node.children
    if kind not in TYPES:
        advice = did_you_mean(_FOREIGN.get(kind, kind), TYPES) or f" The types are {', '.join(TYPES)}."
        raise phrase.error(f"unknown type '{kind}'.{advice}", kind)
    if kind in _NUMERIC:
        if argument_list or target:
            raise phrase.error(f"'{kind}' takes no labels and no 'of'. Bounds are written 'in [low, high]'.")
        return _NUMERIC[kind], False, False
    arguments = Arguments(phrase, kind, argument_list)
    labels, arguments.positional = distinct_labels(arguments.positional), []
    option = arguments.bind([], by_name=["exact"]).get("exact")
    if option and option.label not in ("0", "1"):
        raise option.error("write exact=1 to tell labels apart by letter case.")
    exact = bool(option and option.label == "1")
    if target:
        if labels or kind == "ordered":
            raise phrase.error(f"'{target}' brings its own labels and their order, so write 'factor of {target}'.")
        return factor(scope.dimension(target, scope.source.span(target))), False, exact
    if kind == "ordered" and not labels:
        raise phrase.error('an ordered factor lists its labels from lowest to highest: ordered("low", "high").')
    scope.declare_dim(Dim(str(column), "levels", scope.source.span(column), labels or None, None, kind == "ordered"))
    return factor(column), True, exact
