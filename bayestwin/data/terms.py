"""A formula's terms and the columns they use, found before any of it is evaluated."""

import ast
import builtins
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from bayestwin.data.columns import Table
from bayestwin.data.limits import check_limit
from bayestwin.errors import InputError

# formulaic expands (a + b + ...)**p through every ordered p-tuple of terms.
_MAX_TUPLES = 200_000


@dataclass(frozen=True)
class Use:
    """A column in a formula, under the formula's spelling. `as_levels` marks C(name)."""

    name: str
    as_levels: bool = False


def parse_formula(formula: str, table: Table) -> tuple[SimpleFormula, SimpleFormula]:
    """The response and the predictors. A dot stands for all columns but the response's."""
    tree = DefaultFormulaParser().get_ast(formula, context=_dot_means([]))
    check_limit("the formula", "formula terms", _most_terms(tree, len(table.columns) - 1))
    sides: Any = Formula(formula, _context=_dot_means([]))
    if not all(isinstance(getattr(sides, side, None), SimpleFormula) for side in ("lhs", "rhs")):
        raise InputError(f"the formula {formula!r} must have the form 'response ~ terms'")
    response = {table.find(use.name) for use in uses(sides.lhs, table)}
    others = [column for column in table.columns if column not in response]
    sides = Formula(formula, _context=_dot_means(others))
    return sides.lhs, sides.rhs


def uses(side: SimpleFormula, table: Table) -> list[Use]:
    """Each use of a column on one side of a formula."""
    return [use for term in side for factor in term.factors for use in factor_uses(factor, table)]


def factor_uses(factor: Factor, table: Table) -> list[Use]:
    """Each use of a column in one factor.

    formulaic's own list cuts names at a dot (Air.Flow) and omits those of its functions (scale).
    """
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return [Use(factor.expr)]
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return []
    aliases: dict[str, str] = {}
    code = ast.parse(sanitize_variable_names(factor.expr, {}, aliases).strip(), mode="eval")
    found = [Use(aliases.get(use.name, use.name), use.as_levels) for use in _walk(code, table)]
    return [use for use in found if table.matches(use.name) or not _is_function(use.name)]


def _walk(node: ast.AST, table: Table) -> Iterator[Use]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(id=name):
            yield Use(name)
        case ast.Attribute(value=ast.Name(id=name)) if name in TRANSFORMS:
            return
        case ast.Attribute(value=ast.Name()) if table.matches(dotted := ast.unparse(node)):
            raise InputError(f"inside a function, write the column {dotted} as `{dotted}`")
        case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
            yield Use(name)
        case ast.Call(func=ast.Name(id="C"), args=[first, *_]):
            plain = isinstance(first, ast.Name) or ast.unparse(first).startswith("Q(")
            yield from (Use(use.name, as_levels=plain) for use in _walk(first, table))
            children = children[2:]
        case ast.Call(func=ast.Name()):
            children = children[1:]
    for child in children:
        yield from _walk(child, table)


def _is_function(name: str) -> bool:
    return name in TRANSFORMS or name in vars(builtins)


def _dot_means(columns: list[str]) -> dict[str, Any]:
    return {"__formulaic_variables_available__": columns}


def _most_terms(node: Any, dot: int) -> int:
    """An upper bound, as expanding a*b*c*... to count its terms could take for ever."""
    total = 0
    # Sums nest to the left, as deep as they are long.
    while isinstance(node, ASTNode) and node.operator.symbol in "+-" and len(node.args) == 2:
        node, last = node.args
        total += _most_terms(last, dot)
    if not isinstance(node, ASTNode):
        return total + 1
    counts = [_most_terms(argument, dot) for argument in node.args]
    match node.operator.symbol:
        case ".":
            return total + dot
        case ":":
            return total + math.prod(counts)
        case "*":
            return total + math.prod(counts) + sum(counts)
        case "**" | "^" if (power := str(node.args[1])).isdecimal():
            if int(power) > 20 or counts[0] ** int(power) > _MAX_TUPLES:
                raise InputError(f"the formula's power {power} makes too many terms to expand")
            return total + sum(math.comb(counts[0], k + 1) for k in range(int(power)))
    return total + sum(counts)
