"""Find the parameters of a reference or a model among the variables of another, or of a fit.

A parameter is one number, such as `lam` or `theta[x]`; `theta` is a variable. Variables match by
name, their elements by label, and unlabelled ones by position.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayestwin.errors import InputError, unknown_name

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_FUNCTIONS = ("exp", "log", "sqrt")
# Every order of a variable's axes is tried, which is 24 orders for four.
_MOST_AXES = 4
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")


@dataclass(frozen=True)
class FitVariable:
    """Values with the elements, flattened, on the last axis, and the labels along their own axes.

    The labels of a plain array are only its `positions`.
    """

    values: Any
    axes: tuple[tuple[str, ...], ...] = ()
    positions: bool = False

    @classmethod
    def of(cls, values: Any, axes: Iterable[Iterable[Any]], positions: bool = False) -> FitVariable:
        return cls(values, tuple(tuple(map(str, axis)) for axis in axes), positions)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(",".join, product(*self.axes)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    def transposed(self, order: Sequence[int]) -> FitVariable:
        at = np.arange(len(self.labels)).reshape(self.shape).transpose(order).ravel().tolist()
        axes = tuple(self.axes[axis] for axis in order)
        return replace(self, values=_take(self.values, at, len(at)), axes=axes)


def by_variable(parameters: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for parameter in parameters:
        groups.setdefault(parameter.partition("[")[0], []).append(parameter)
    return groups


def to_values(matrix: np.ndarray, parameters: Sequence[str]) -> dict[str, np.ndarray]:
    """Columns of parameters as a reference takes them: by variable, vectors on the last axis."""
    column = {parameter: index for index, parameter in enumerate(parameters)}
    return {
        name: matrix[..., column[name] if members == [name] else [column[m] for m in members]]
        for name, members in by_variable(parameters).items()
    }


def variables_of(draws: xr.Dataset, in_order: bool = False) -> dict[str, FitVariable]:
    if not {"chain", "draw"} <= set(draws.dims):
        raise InputError(f"draws need the dimensions chain and draw, not {list(draws.dims)}")
    variables = {}
    for name, array in draws.data_vars.items():
        if {"chain", "draw"} <= set(array.dims):
            array = array.transpose("chain", "draw", ...)
            flat = array.values.reshape(*array.shape[:2], int(np.prod(array.shape[2:])))
            # A parameter named chain or draw is stored under another name.
            key = str(array.attrs.get("original_name", name))
            own = array.dims[2:]
            is_plain = in_order and not any(dim in array.indexes for dim in own)
            variables[key] = FitVariable.of(flat, map(array.get_index, own), is_plain)
    return variables


def parameters_of(draws: xr.Dataset) -> list[str]:
    return [
        f"{name}[{label}]" if label else name
        for name, variable in variables_of(draws).items()
        for label in variable.labels
    ]


def to_matrix(
    draws: xr.Dataset,
    parameters: Sequence[str],
    mapping: Mapping[str, str] | None = None,
    *,
    in_order: bool = False,
) -> np.ndarray:
    """The draws as an array (chain, draw, parameter) in the order of `parameters`.

    If these are `in_order`, as a model's are, a plain array matches them by position, even where
    their labels are 2, 0, 1.
    """
    try:
        variables = variables_of(draws, in_order)
        with np.errstate(all="ignore"):
            return np.asarray(select(variables, parameters, mapping or {}, np), float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"the draws are not numbers of the right shape: {error}") from error


def select(
    variables: Mapping[str, FitVariable],
    parameters: Sequence[str],
    mapping: Mapping[str, str],
    xp: Any,
) -> Any:
    """Stack the parameters on the last axis; `xp` is `numpy` or `pytensor.tensor`."""
    groups = by_variable(parameters)
    for name in mapping:
        if name not in groups and name not in parameters:
            raise unknown_name("parameter to map", name, [*groups, *parameters])
    find = partial(_find, variables, mapping, xp)
    pieces, order = [], []
    for name, members in groups.items():
        singles = [m for m in members if m != name and (m in mapping or m in variables)]
        for member in singles:
            pieces.append(_aligned(find(member), [member], member, by_hand=True)[..., :1])
        rest = [member for member in members if member not in singles]
        if rest:
            source = find(name)
            # What was mapped one by one may be missing from the vector, or stand in it too.
            wanted = members if len(source.labels) == len(members) else rest
            values = _aligned(source, wanted, name, by_hand=name in mapping)
            pieces.append(_take(values, _positions(rest, wanted), len(wanted)))
        order += singles + rest
    return _take(xp.concatenate(pieces, axis=-1), _positions(parameters, order), len(order))


def _positions(names: Sequence[str], among: Sequence[str]) -> list[int]:
    position = {name: at for at, name in enumerate(among)}
    return [position[name] for name in names]


def _take(values: Any, indices: list[int], size: int) -> Any:
    return values if indices == list(range(size)) else values[..., np.array(indices)]


def _find(
    variables: Mapping[str, FitVariable], mapping: Mapping[str, str], xp: Any, name: str
) -> FitVariable:
    text = mapping.get(name, name)
    if text in variables:
        return variables[text]
    if name not in mapping:
        if len(other_case := [each for each in variables if each.lower() == name.lower()]) == 1:
            return variables[other_case[0]]
        raise InputError(
            f"nothing matches the reference's {name!r} among: {', '.join(variables)}; "
            f"say where it is with `mapping`, as {name}=EXPRESSION"
        )
    try:
        found = _evaluate(ast.parse(text.strip(), mode="eval").body, variables, xp)
    except SyntaxError as error:
        raise InputError(f"cannot read the mapping {name}={text}: {error.msg}") from error
    if not isinstance(found, FitVariable):
        raise InputError(f"the mapping {name}={text} names no variable")
    return found


def _aligned(source: FitVariable, members: list[str], name: str, *, by_hand: bool) -> Any:
    if len(source.labels) != len(members):
        raise InputError(
            f"{name} has {len(source.labels)} elements where the reference has {len(members)}"
        )
    wanted = [member.partition("[")[2][:-1] for member in members]
    # A fit may hold the axes in another order, and languages differ in how they store a matrix.
    ndim = len(source.axes) if len(source.axes) <= _MOST_AXES else 0
    orders = sorted(permutations(range(ndim)), key=lambda o: (o != tuple(sorted(o)), o[::-1]))
    for order in () if source.positions else orders:
        turned = source.transposed(order) if ndim > 1 else source
        if at := _by_label(wanted, turned.labels):
            return _take(turned.values, at, len(at))
    shape = tuple(len(set(axis)) for axis in zip(*(w.split(",") for w in wanted), strict=False))
    if ndim > 1 and (fit := [o for o in orders if tuple(source.shape[a] for a in o) == shape]):
        source = source.transposed(fit[0])
    if by_hand or len(members) == 1 or _unlabelled(source.labels) or _unlabelled(wanted):
        return source.values
    raise InputError(
        f"{name} is labelled {', '.join(source.labels)} where the reference has "
        f"{', '.join(wanted)}; {name}={name} in `mapping` matches them by position"
    )


def _by_label(wanted: Sequence[str], labels: Sequence[str]) -> list[int] | None:
    """Where each wanted label is, if the two sets are the same."""
    if set(wanted) != set(labels):
        wanted, labels = ([_DATE.sub(_plain_date, each) for each in x] for x in (wanted, labels))
    return _positions(wanted, labels) if set(wanted) == set(labels) else None


def _plain_date(match: re.Match[str]) -> str:
    """NumPy and pandas print the same date differently."""
    return str(pd.to_datetime(match[0], errors="coerce")).replace("NaT", match[0])


def _unlabelled(labels: Sequence[str]) -> bool:
    return all(label.replace(",", "").isdecimal() for label in labels)


def _evaluate(node: ast.expr, variables: Mapping[str, FitVariable], xp: Any) -> FitVariable | float:
    """Arithmetic on variables. The text is parsed and never run."""
    evaluate = partial(_evaluate, variables=variables, xp=xp)
    match node:
        case ast.Constant(int(number) | float(number)):
            return np.float64(number)
        case ast.Name() | ast.Attribute():
            if (name := ast.unparse(node)) not in variables:
                raise unknown_name("variable", name, variables)
            return variables[name]
        case ast.UnaryOp(ast.USub(), operand):
            return _apply(operator.neg, evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _apply(_OPERATORS[type(op)], evaluate(left), evaluate(right))
        case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
            operand_ = evaluate(argument)
            return _apply(
                getattr(xp if isinstance(operand_, FitVariable) else np, function), operand_
            )
        case ast.Subscript(vector, index) if isinstance(source := evaluate(vector), FitVariable):
            label = ast.unparse(index).strip("'()").replace(", ", ",")
            if label not in source.labels:
                raise unknown_name(f"element of {ast.unparse(vector)}", label, source.labels)
            at = source.labels.index(label)
            return FitVariable(source.values[..., at : at + 1])
        case ast.List(items) | ast.Tuple(items):
            parts = [part for item in items if isinstance(part := evaluate(item), FitVariable)]
            if parts and len(parts) == len(items):
                size = sum(len(part.labels) for part in parts)
                return FitVariable.of(xp.concatenate([p.values for p in parts], -1), [range(size)])
    raise InputError(
        f"cannot read {ast.unparse(node)!r} in a mapping, which may hold variables, numbers, "
        f"+ - * / **, {', '.join(_FUNCTIONS)}, name[label] and [lists]"
    )


def _apply(function: Any, *operands: FitVariable | float) -> FitVariable | float:
    if not (variables := [each for each in operands if isinstance(each, FitVariable)]):
        return function(*operands)
    if len({len(each.labels) for each in variables} - {1}) > 1:
        raise InputError("a mapping combines vectors of different lengths")
    longest = max(variables, key=lambda each: len(each.labels))

    def values(operand: FitVariable | float) -> Any:
        if not isinstance(operand, FitVariable):
            return operand
        at = not (operand.positions or longest.positions) and _by_label(
            longest.labels, operand.labels
        )
        return _take(operand.values, at, len(at)) if at else operand.values

    return replace(longest, values=function(*map(values, operands)))
