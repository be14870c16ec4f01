"""The distribution of a PyMC variable, with the parameters that its author gave it.

PyMC keeps only one form of each distribution: a negative binomial's mean becomes a probability.
So each usual form is built on placeholders, and set against the variable's graph.
"""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph import Constant

from bayestwin.density.pymc.graph.steps import Graph, quickly

# These change only the shape or the type of their first input. Operations are known by the names
# of their classes, which several PyTensor modules share.
TRANSPARENT = {
    *("Alloc", "Assert", "Cast", "CheckAndRaise", "CheckParameterValue", "DimShuffle", "Identity"),
    *("ScalarFromTensor", "SpecifyShape", "TensorFromScalar", "ViewOp"),
    *("TensorFromXTensor", "XTensorFromTensor", "Transpose"),
}
# By the distribution that PyMC makes of them, and the most particular first.
_FORMS = {
    "Bernoulli": ["Bernoulli logit_p"],
    "Beta": ["Beta mu sigma", "Beta mu nu"],
    "Binomial": ["Binomial n logit_p"],
    "Categorical": [
        *("OrderedLogistic eta cutpoints", "OrderedProbit eta cutpoints sigma"),
        "Categorical logit_p",
    ],
    "Exponential": ["Exponential lam", "Exponential scale"],
    "Gamma": ["Gamma mu sigma", "Gamma alpha beta"],
    "HalfNormal": ["HalfNormal tau", "HalfNormal sigma"],
    "Hurdle": [
        *("HurdlePoisson psi mu", "HurdleNegativeBinomial psi mu alpha"),
        *("HurdleGamma psi mu sigma", "HurdleGamma psi alpha beta", "HurdleLogNormal psi mu sigma"),
    ],
    "InverseGamma": ["InverseGamma mu sigma"],
    "LogNormal": ["LogNormal mu tau"],
    "Mixture": [
        *("ZeroInflatedPoisson psi mu", "ZeroInflatedNegativeBinomial psi mu alpha"),
        "ZeroInflatedBinomial psi n p",
    ],
    "MvNormal": ["MvNormal mu chol", "MvNormal mu tau"],
    "NegativeBinomial": ["NegativeBinomial mu alpha"],
    "Normal": ["Normal mu tau"],
    "StudentT": ["StudentT nu mu lam"],
}
# The shape of one value of each parameter that is no single number.
_CORES = {
    ("Categorical", "logit_p"): (3,),
    ("OrderedLogistic", "cutpoints"): (3,),
    ("OrderedProbit", "cutpoints"): (3,),
    ("MvNormal", "mu"): (3,),
    ("MvNormal", "chol"): (3, 3),
    ("MvNormal", "tau"): (3, 3),
}
# These follow from the variable's size.
_OF_SIZE = {"steps", "support_shape"}


@dataclass(frozen=True)
class Argument:
    """The last `core` axes of `graph` belong to one value of the variable."""

    name: str
    graph: Graph
    core: int = 0


def kind_of(x: Graph) -> str:
    op = getattr(x.owner.op, "core_op", x.owner.op)
    return type(op if hasattr(op, "axis") else getattr(op, "scalar_op", op)).__name__


def is_random(x: Graph) -> bool:
    op = x.owner and getattr(x.owner.op, "core_op", x.owner.op)
    return isinstance(op, pt.random.op.RandomVariable | pm.distributions.SymbolicRandomVariable)


def as_written(rv: Graph) -> tuple[str, list[Argument]]:
    title, arguments = as_kept(rv)
    for form in _FORMS.get(title, ()):
        (name, *_), (pattern, places), bound = form.split(), _pattern(form), dict[Graph, Graph]()
        if _matches(pattern, rv, bound) and len(bound) == len(places):
            # An ordered distribution sets each of its parameters against all the cutpoints.
            least = int(name.startswith("Ordered"))
            return name, [Argument(x.name, bound[x], max(x.ndim, least)) for x in places]
    return title, [each for each in arguments if each.name not in _OF_SIZE]


def as_kept(rv: Graph) -> tuple[str, list[Argument]]:
    """The name of the distribution, and its parameters as its log density names them."""
    node = rv.owner
    op = getattr(node.op, "core_op", node.op)
    if isinstance(op, TruncatedRV):
        *inputs, lower, upper = node.inputs
        base = op.base_rv_op.make_node(*inputs).default_output()
        return "Truncated", [Argument("", base), Argument("lower", lower), Argument("upper", upper)]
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
    cores = getattr(op, "ndims_params", None) or ()
    cores = cores if len(cores) == len(given) else [max(x.ndim - rv.ndim, 0) for x in given]
    title = (kind.__name__ if kind else type(op).__name__.removesuffix("RV")).lstrip("_")
    title = "CustomDist" if title.startswith("CustomDist") else title
    return title, list(map(Argument, names, given, cores))


@cache
def _distributions() -> dict[type, Any]:
    """PyMC's class for each random operation. Of two that share one, that with a `logp`."""
    kinds: list[Any] = [kind for kind in vars(pm.distributions).values() if isinstance(kind, type)]
    kinds.sort(key=lambda kind: "logp" in vars(kind))
    return {k.rv_type: k for k in kinds if isinstance(getattr(k, "rv_type", None), type)}


@cache
@quickly()
def _pattern(form: str) -> tuple[Graph, list[Graph]]:
    title, *names = form.split()
    places = [pt.tensor(name, shape=_CORES.get((title, name), ())) for name in names]
    return getattr(pm, title).dist(**{x.name: x for x in places}), places


def _matches(pattern: Graph, x: Graph, bound: dict[Graph, Graph]) -> bool:
    """Each placeholder is bound to the first graph that stands in its place."""
    pattern, bare = _bare(pattern), _bare(x)
    if isinstance(pattern, Constant):
        return _is_same(pattern, bare)
    if not pattern.owner:
        return _is_same(_bare(bound.setdefault(pattern, x)), bare)
    # The formula of a named variable is the author's, and no part of the distribution.
    if not bare.owner or (bare.name and not is_random(pattern)):
        return False
    (ours, theirs), (kind, other) = zip(*map(_parts, (pattern, bare)), strict=True)
    if kind != other or len(ours) != len(theirs):
        return False
    return all(_matches(a, b, bound) for a, b in zip(ours, theirs, strict=True))


def _parts(x: Graph) -> tuple[list[Graph], str]:
    if is_random(x):
        title, arguments = as_kept(x)
        return [each.graph for each in arguments], title
    return list(x.owner.inputs), kind_of(x).replace("MakeVector", "Join")


def _bare(x: Graph) -> Graph:
    """Without what only changes its shape or type. A transposition stays."""
    while x.owner and not (x.name and kind_of(x) != "DimShuffle"):
        order = [axis for axis in getattr(x.owner.op, "new_order", ()) if axis != "x"]
        if kind_of(x) not in {*TRANSPARENT, "Second"} or order != sorted(order):
            break
        x = x.owner.inputs[kind_of(x) == "Second"]
    return x


def _is_same(a: Graph, b: Graph) -> bool:
    are_constants = isinstance(a, Constant) and isinstance(b, Constant)
    return a is b or (are_constants and np.array_equal(np.squeeze(a.data), np.squeeze(b.data)))
