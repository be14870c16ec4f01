"""Write a PyMC variable as an equation for one of its elements, as in a[county[i]] + b · x[i]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymc.distributions.multivariate import _LKJCholeskyCovRV
from pytensor.graph import ancestors
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.subtensor import indices_from_subtensor

from bayestwin.density.pymc.graph.flat import tensor
from bayestwin.density.pymc.graph.steps import Graph, Steps, simplified
from bayestwin.density.pymc.usual_parameters import (
    TRANSPARENT,
    Argument,
    as_kept,
    as_written,
    is_random,
    kind_of,
)

# How tightly an expression binds.
_RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
_INFIX = {
    "Add": (" + ", _SUM),
    "Sub": (" − ", _SUM),
    "Mul": (" · ", _PRODUCT),
    "TrueDiv": (" / ", _PRODUCT),
    "Dot": (" @ ", _PRODUCT),
    "Pow": ("^", _POWER),
    "LT": (" < ", _RELATION),
    "LE": (" ≤ ", _RELATION),
    "GT": (" > ", _RELATION),
    "GE": (" ≥ ", _RELATION),
    "EQ": (" = ", _RELATION),
}
_NEUTRAL = {"Add": "0", "Mul": "1"}
_RENAMED = {"Switch": "where", "Sigmoid": "logistic", "ExtractDiag": "diagonal"}
# These are shown as f(parents), as is any expression of more than `_LONGEST` characters.
_OPAQUE = {"Scan", "IncSubtensor", "AdvancedIncSubtensor", "AdvancedIncSubtensor1"}
# A covariance of more characters than `_LONGEST_KERNEL` is shown as K(parents).
_LONGEST, _LONGEST_KERNEL = 240, 60
# An array of up to so many numbers is written out: in any formula, and in a prior.
_LISTED, _LISTED_IN_PRIORS = 4, 12
_NO_BOUND = {"lower=−∞", "upper=∞"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Written:
    """An expression, and the named variables in it."""

    text: str
    parents: tuple[str, ...] = ()
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


# What stands in each place of an index.
type At = tuple[Written, ...]
_ALL = Written(":")


class EquationWriter:
    """Writes graphs down to the `named` variables. `arrays` collects the data that they use.

    An array without a name of its own is called d₁, d₂ and so on. `indices` names those that pick
    elements of another.
    """

    def __init__(self, named: Sequence[Graph], containers: Sequence[Graph] = ()) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.indices: set[str] = set()
        self._unnamed: dict[tuple[Any, ...], str] = {}
        self._written: dict[tuple[Graph, At], Written] = {}
        self._named, self._containers = list(named), list(containers)
        self._listed = _LISTED

    def of(self, variable: Graph, letters: Sequence[str], *, is_prior: bool = False) -> Written:
        """The distribution or formula of the element at `letters`, or without any of the whole."""
        self._listed, self._written = _LISTED_IN_PRIORS if is_prior else _LISTED, {}
        at = tuple(map(Written, letters)) or _whole(variable)
        sources = set(ancestors([variable], blockers=set(self._named) - {variable}))
        for packed in filter(self._is_packed_triangle, sources):
            for ending, word in (("corr", "correlations"), ("stds", "sds")):
                if variable.name == f"{packed.name}_{ending}":
                    return _element(Written(f"{word}({packed.name})", (packed.name,)), at)
        return self._expand(variable, at) if variable.owner else self._constant(variable, at)

    def is_standard(self, rv: Graph) -> bool:
        """Whether its location is 0 and its scale 1, as far as the distribution has either."""
        given = {a.name: self._write(a.graph, _whole(a.graph)).text for a in as_kept(rv)[1]}
        return given.get("mu", "0") == "0" and given.get("sigma", given.get("b")) == "1"

    def _write(self, x: Graph, at: At) -> Written:
        if (x, at) not in self._written:
            if x in self._containers:
                self.arrays[x.name] = np.asarray(x.get_value())
            if x in self._containers or x in self._named:
                own = [i for i, length in zip(at, x.type.shape, strict=True) if length != 1]
                written = _element(Written(x.name, (x.name,)), own)
            else:
                written = self._constant(x, at) if self._is_fixed(x) else self._expand(x, at)
            self._written[x, at] = written
        return self._written[x, at]

    def _aligned(self, x: Graph, to: Graph, at: At, core: int = 0) -> Written:
        """An input that is broadcast against `to`: by its last axes, or in `pymc.dims` by name."""
        if hasattr(x.type, "dims") and hasattr(to.type, "dims"):
            by_name = dict(zip(to.type.dims, at, strict=True))
            return self._write(x, tuple(by_name.get(dim, _ALL) for dim in x.type.dims))
        places = (*_whole(x), *at, *[_ALL] * core)
        return self._write(x, places[len(places) - len(_whole(x)) :])

    def _is_fixed(self, x: Graph) -> bool:
        return not any(
            isinstance(each.type, RandomType) or each in self._containers or each in self._named
            for each in ancestors([x], blockers=self._named)
        )

    def _constant(self, x: Graph, at: At) -> Written:
        if not hasattr(x, "dtype") or hasattr(x.type, "format"):
            return _element(Written("sparse matrix"), at) if hasattr(x, "dtype") else Written("")
        full = Steps([], simplified([tensor(x)], "fast_compile"))()[0]
        value, own = np.squeeze(full), [i for i, n in zip(at, full.shape, strict=True) if n != 1]
        if value.size and (value == value.flat[0]).all():
            return Written(_number(value.flat[0]), binding=_SUM if value.flat[0] < 0 else _ATOM)
        if value.ndim == 1 and value.size <= self._listed:
            listed = Written(f"[{', '.join(map(_number, value))}]")
            return _element(listed, own) if own and own[0].parents else listed
        if value.ndim == 2 and np.array_equal(value, np.eye(len(value))):
            return _element(Written("I"), own)
        name = self._unnamed.setdefault(
            (value.shape, value.astype(float).tobytes()),
            f"d{len(self._unnamed) + 1}".translate(_SUBSCRIPTS),
        )
        self.arrays[name] = value
        return _element(Written(name, (name,)), own)

    def _expand(self, x: Graph, at: At) -> Written:
        node, kind = x.owner, kind_of(x)
        inputs = [each for each in node.inputs if hasattr(each, "dtype")]
        if is_random(x):
            return self._distribution(x, at)
        if kind == "DimShuffle":
            return self._shuffled(x, at)
        if kind in TRANSPARENT or kind == "Second":
            return self._aligned(inputs[kind == "Second"], x, at)
        if kind.startswith("Shape"):
            return Written("size")
        if kind in ("Subtensor", "AdvancedSubtensor", "AdvancedSubtensor1", "Index"):
            return self._indexed(x, at)
        if kind in _OPAQUE and self._is_packed_triangle(inputs[1]):
            return _element(Written(f"lower_triangle({inputs[1].name})", (inputs[1].name,)), at)
        parts, rest = self._operands(x, kind, inputs, at)
        text, binding = _formula(
            node, kind, [_kernel(p) if kind == "Cholesky" else p for p in parts]
        )
        parents = _parents(parts)
        if kind in _OPAQUE or len(text) > _LONGEST:
            return _element(Written(f"f({', '.join(parents)})", parents), at)
        return _element(Written(text, parents, binding), rest)

    def _operands(
        self, x: Graph, kind: str, inputs: list[Graph], at: At
    ) -> tuple[list[Written], At]:
        """The inputs at the element, or else whole and with the index that is left to apply."""
        op = x.owner.op
        if type(op).__name__ in ("Elemwise", "XElemwise"):
            return [self._aligned(each, x, at) for each in inputs], ()
        if kind == "Dot" and all(each.ndim == 2 for each in (x, *inputs)):
            a, b = inputs
            return [self._write(a, (at[0], _ALL)), self._write(b, (_ALL, at[1]))], ()
        if kind in ("Sum", "Prod", "Max", "Min") and getattr(op, "axis", None):
            kept = iter(at)
            own = tuple(_ALL if axis in op.axis else next(kept) for axis in range(inputs[0].ndim))
            return [self._write(inputs[0], own)], ()
        rest = (
            tuple(i for i, length in zip(at, x.type.shape, strict=True) if length != 1)
            if at
            else ()
        )
        return [self._write(each, _whole(each)) for each in inputs], rest

    def _distribution(self, rv: Graph, at: At) -> Written:
        def write(argument: Argument) -> Written:
            part = self._aligned(argument.graph, rv, at, argument.core)
            return _kernel(part) if argument.name == "cov" else part

        title, arguments = as_written(rv)
        parts = list(map(write, arguments))
        keys = [f"{a.name}=" * (a.name not in ("", "dist")) for a in arguments]
        listed = [key + part.text for key, part in zip(keys, parts, strict=True) if part.text]
        listed = [each for each in listed if each not in _NO_BOUND]
        return Written(f"{title}({', '.join(listed)})", _parents(parts))

    def _shuffled(self, x: Graph, at: At) -> Written:
        (source,), order = x.owner.inputs, x.owner.op.new_order
        own = dict(zip(order, at, strict=True))
        part = self._write(source, tuple(own.get(axis, _ALL) for axis in range(source.ndim)))
        whole = [a for a in order if a != "x" and own[a] == _ALL and source.type.shape[a] != 1]
        return part if whole == sorted(whole) else Written(f"{part.within(_ATOM)}ᵀ", part.parents)

    def _indexed(self, x: Graph, at: At) -> Written:
        source, *given = x.owner.inputs
        if kind_of(x) == "Index":
            by_name = dict(zip(x.type.dims, at, strict=True))
            if all(hasattr(i, "dtype") or getattr(i, "data", 0) == slice(None) for i in given):
                own = (
                    self._as_index(self._aligned(i, x, at)) if hasattr(i, "dtype") else by_name[dim]
                    for dim, i in zip(source.type.dims, given, strict=True)
                )
                return self._write(source, tuple(own))
            part = self._write(source, _whole(source))
            return _element(Written(f"f({part.text})", part.parents), at)
        layout = getattr(x.owner.op, "idx_list", None)
        indices = list(indices_from_subtensor(given, layout) if layout is not None else given)
        arrays = [i for i in indices if getattr(i, "ndim", 0)]
        picks = [place for place, i in enumerate(indices) if not isinstance(i, slice)]
        is_plain = all(i == slice(None) for i in indices if isinstance(i, slice))
        is_plain &= all(i.dtype != "bool" for i in arrays)
        if not is_plain or (arrays and picks != list(range(picks[0], picks[-1] + 1))):
            part, places = self._write(source, _whole(source)), list(map(self._place, indices))
            text = f"{part.within(_ATOM)}[{', '.join(place.text for place in places)}]"
            return _element(Written(text, _parents([part, *places])), at)
        # As in NumPy, the axes of the index arrays stand where the first of them does.
        first, width = picks[0] if picks else 0, max((i.ndim for i in arrays), default=0)
        picked, others = at[first : first + width], iter((*at[:first], *at[first + width :]))
        own = (
            self._as_index(self._aligned(indices[axis], x, picked))
            if axis in picks
            else next(others)
            for axis in range(source.ndim)
        )
        return self._write(source, tuple(own))

    def _as_index(self, index: Written) -> Written:
        if index.binding == _ATOM:
            self.indices.update(index.parents[:1])
        return index

    def _place(self, index: Any) -> Written:
        if not isinstance(index, slice):
            return Written("") if index is None else self._write(index, _whole(index))
        ends = [self._place(end) for end in (index.start, index.stop, index.step)]
        return Written(":".join(end.text for end in ends[: 2 + bool(ends[2].text)]), _parents(ends))

    def _is_packed_triangle(self, x: Graph) -> bool:
        return x in self._named and bool(x.owner) and isinstance(x.owner.op, _LKJCholeskyCovRV)


def _formula(node: Any, kind: str, parts: list[Written]) -> tuple[str, int]:
    if kind in _NEUTRAL:
        parts = [part for part in parts if part.text != _NEUTRAL[kind]] or parts[:1]
        if len(parts) == 1:
            return parts[0].text, parts[0].binding
    if kind in _INFIX:
        sign, binding = _INFIX[kind]
        first = parts[0].within(binding + (kind == "Pow"))
        rest = [part.within(binding + (kind != "Add")) for part in parts[1:]]
        return sign.join([first, *rest]), binding
    if kind == "Neg":
        return f"−{parts[0].within(_PRODUCT)}", _SUM
    if kind == "Reciprocal":
        return f"1 / {parts[0].within(_POWER)}", _PRODUCT
    if kind == "Sqr":
        return f"{parts[0].within(_ATOM)}^2", _POWER
    listed = ", ".join(part.text for part in parts)
    if kind == "MakeVector":
        return f"[{listed}]", _ATOM
    if kind == "CumOp":
        return f"cumulative_{'sum' if node.op.mode == 'add' else 'product'}({listed})", _ATOM
    if kind == "Reshape":
        return f"reshape({parts[0].text})", _ATOM
    return f"{_RENAMED.get(kind, kind.lower())}({listed})", _ATOM


def _whole(x: Graph) -> At:
    return (_ALL,) * getattr(x.type, "ndim", 0)


def _element(array: Written, at: Sequence[Written]) -> Written:
    if all(each == _ALL for each in at):
        return array
    text = f"{array.within(_ATOM)}[{', '.join(each.text for each in at)}]"
    return Written(text, _parents([array, *at]))


def _kernel(matrix: Written) -> Written:
    if len(matrix.text) <= _LONGEST_KERNEL and not matrix.text.startswith("f("):
        return matrix
    return Written(f"K({', '.join(matrix.parents)})", matrix.parents)


def _parents(parts: Sequence[Written]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for part in parts for name in part.parents))


def _number(value: Any) -> str:
    return f"{float(value):.7g}".replace("inf", "∞").replace("-", "−")
