"""Write a PyMC variable as an equation that a person can read."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.multivariate import _LKJCholeskyCovRV
from pytensor.graph import ancestors
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.subtensor import indices_from_subtensor

from bayestwin.density.pymc.graph.flat import tensor
from bayestwin.density.pymc.graph.steps import Graph, Steps, simplified

# How tightly an expression binds.
_RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
# Operations are known by the names of their classes, which several PyTensor modules share.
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
_RENAMED = {"Switch": "where", "Sigmoid": "logistic", "ExtractDiag": "diagonal"}
# These change only the shape or the type of their first input.
_TRANSPARENT = {
    *("Alloc", "Assert", "Cast", "CheckAndRaise", "CheckParameterValue", "DimShuffle", "Identity"),
    *("Reshape", "ScalarFromTensor", "SpecifyShape", "TensorFromScalar", "ViewOp"),
    *("TensorFromXTensor", "XTensorFromTensor", "Transpose"),
}
# These are shown as f(parents), as is any expression of more than `_LONGEST` characters.
_OPAQUE = {"Scan", "IncSubtensor", "AdvancedIncSubtensor", "AdvancedIncSubtensor1"}
_LONGEST, _LISTED = 240, 4
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Written:
    """An expression, and the named variables in it."""

    text: str
    parents: tuple[str, ...] = ()
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Equations:
    """Writes graphs down to the `named` variables. `arrays` collects the data that they use.

    An array without a name of its own is called d₁, d₂ and so on.
    """

    def __init__(self, named: Sequence[Graph], containers: Sequence[Graph] = ()) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._unnamed: dict[tuple[Any, ...], str] = {}
        self._written = {each: Written(each.name, (each.name,)) for each in named}
        self._named, self._containers = list(named), list(containers)

    def of(self, variable: Graph) -> Written:
        """The distribution or the formula of one of the named variables."""
        return self._expand(variable) if variable.owner else self._constant(variable)

    def is_standard(self, rv: Graph) -> bool:
        """Whether its location is 0 and its scale 1, as far as the distribution has either."""
        given = {name: self._write(x).text for name, x in _distribution(rv.owner)[1]}
        return given.get("mu", "0") == "0" and given.get("sigma", given.get("b")) == "1"

    def _write(self, x: Graph) -> Written:
        if x not in self._written:
            if x in self._containers:
                self.arrays[x.name] = np.asarray(x.get_value())
                self._written[x] = Written(x.name, (x.name,))
            else:
                self._written[x] = self._constant(x) if self._is_fixed(x) else self._expand(x)
        return self._written[x]

    def _is_fixed(self, x: Graph) -> bool:
        return not any(
            isinstance(each.type, RandomType) or each in self._containers or each in self._named
            for each in ancestors([x], blockers=self._named)
        )

    def _constant(self, x: Graph) -> Written:
        if not hasattr(x, "dtype") or hasattr(x.type, "format"):
            return Written("sparse matrix" if hasattr(x, "dtype") else "")
        value = np.squeeze(Steps([], simplified([tensor(x)], "fast_compile"))()[0])
        if value.size and (value == value.flat[0]).all():
            return Written(_number(value.flat[0]), binding=_SUM if value.flat[0] < 0 else _ATOM)
        if value.ndim == 1 and value.size <= _LISTED:
            return Written(f"[{', '.join(map(_number, value))}]")
        name = self._unnamed.setdefault(
            (value.shape, value.astype(float).tobytes()),
            f"d{len(self._unnamed) + 1}".translate(_SUBSCRIPTS),
        )
        self.arrays[name] = value
        return Written(name, (name,))

    def _expand(self, x: Graph) -> Written:
        node = x.owner
        op = getattr(node.op, "core_op", node.op)
        kind = type(getattr(op, "scalar_op", op) if not hasattr(op, "axis") else op).__name__
        if isinstance(op, pt.random.op.RandomVariable | pm.distributions.SymbolicRandomVariable):
            name, arguments = _distribution(node)
            parts = [self._write(argument) for _, argument in arguments]
            keys = [key and f"{key}=" for key, _ in arguments]
            listed = [key + part.text for key, part in zip(keys, parts, strict=True) if part.text]
            return Written(f"{name}({', '.join(listed)})", _parents(parts))
        if kind in _TRANSPARENT:
            part = self._write(node.inputs[0])
            order = [axis for axis in getattr(op, "new_order", ()) if axis != "x"]
            return (
                part if order == sorted(order) else Written(f"{part.within(_ATOM)}ᵀ", part.parents)
            )
        if kind == "Second":
            return self._write(node.inputs[1])
        if kind.startswith("Shape"):
            return Written("size")
        parts = [self._write(each) for each in node.inputs if hasattr(each, "dtype")]
        text, binding = self._formula(node, kind, parts)
        parents = _parents(parts)
        if kind in _OPAQUE and self._is_packed_triangle(node.inputs[1]):
            return Written(f"lower_triangle({parts[1].text})", parents)
        if kind in _OPAQUE or len(text) > _LONGEST:
            return Written(f"f({', '.join(parents)})", parents)
        return Written(text, parents, binding)

    def _is_packed_triangle(self, x: Graph) -> bool:
        return x in self._named and isinstance(x.owner.op, _LKJCholeskyCovRV)

    def _formula(self, node: Any, kind: str, parts: list[Written]) -> tuple[str, int]:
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
        if kind in ("Subtensor", "AdvancedSubtensor"):
            if any(each.name == parts[0].text and not each.ndim for each in self._named):
                return parts[0].text, _ATOM  # An element of a scalar that was broadcast.
            indices = indices_from_subtensor(node.inputs[1:], node.op.idx_list)
            return f"{parts[0].within(_ATOM)}[{', '.join(map(self._index, indices))}]", _ATOM
        listed = ", ".join(part.text for part in parts)
        if kind == "MakeVector":
            return f"[{listed}]", _ATOM
        if kind == "CumOp":
            return f"cumulative_{'sum' if node.op.mode == 'add' else 'product'}({listed})", _ATOM
        return f"{_RENAMED.get(kind, kind.lower())}({listed})", _ATOM

    def _index(self, index: Any) -> str:
        if isinstance(index, slice):
            ends = ":".join(self._index(end) for end in (index.start, index.stop))
            return ends if index.step is None else f"{ends}:{self._index(index.step)}"
        return "" if index is None else self._write(index).text


def _parents(parts: Sequence[Written]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for part in parts for name in part.parents))


def _number(value: Any) -> str:
    return f"{float(value):.7g}".replace("inf", "∞").replace("-", "−")


def _distribution(node: Any) -> tuple[str, list[tuple[str, Graph]]]:
    """The name of the distribution, and its parameters as its log density names them.

    These may differ from what the author wrote: PyMC holds a Gamma's rate as a scale.
    """
    op = getattr(node.op, "core_op", node.op)
    if op is not node.op:
        given = list(node.inputs[1 + len(getattr(node.op, "extra_dims", ())) :])
    elif getattr(op, "extended_signature", True):
        given = list(op.dist_params(node))
    else:
        given = [each for each in node.inputs if hasattr(each, "dtype")]
    kind = _distributions().get(type(op))
    names = [""] * len(given)
    if kind and "logp" in vars(kind):
        names = list(inspect.signature(kind.logp).parameters)[1:]
    elif hasattr(op, "rv_op"):
        names = [name for name in inspect.signature(op.rv_op).parameters if name != "size"]
    names = names if len(names) >= len(given) else [""] * len(given)
    title = kind.__name__.lstrip("_") if kind else _title(op)
    return title, list(zip(names, given, strict=False))


def _title(op: Any) -> str:
    return type(op).__name__.removesuffix("RV").lstrip("_")


@cache
def _distributions() -> dict[type, Any]:
    """PyMC's class for each random operation. Of two that share one, that with a `logp`."""
    kinds: list[Any] = [kind for kind in vars(pm.distributions).values() if isinstance(kind, type)]
    kinds.sort(key=lambda kind: "logp" in vars(kind))
    return {k.rv_type: k for k in kinds if isinstance(getattr(k, "rv_type", None), type)}
