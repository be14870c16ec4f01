"""What a graph says of its distribution: point masses, constraints and dropped constants."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import WaldRV
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.discrete import DiscreteUniformRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.mixture import _BaseMixtureRV
from pymc.distributions.multivariate import CARRV, ICARRV
from pymc.distributions.transforms import (
    CholeskyCorrTransform,
    CholeskyCovTransform,
    SumTo1,
    ZeroSumTransform,
)
from pymc.distributions.truncated import TruncatedRV
from pymc.logprob.transforms import SimplexTransform
from pytensor.graph import ancestors
from pytensor.scan.op import Scan
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.random.type import RandomType
from scipy import special

from bayestwin.density.interface import Parameter
from bayestwin.density.pymc import lkj
from bayestwin.density.pymc.graph.flat import shapes_of
from bayestwin.density.pymc.graph.steps import (
    Graph,
    Steps,
    is_if_else,
    opened,
    replaced,
    simplified,
)
from bayestwin.density.pymc.transforms import default_transform

# Each of these sends a whole interval to one value.
_FLATTENING = (
    ps.Clip,
    ps.Maximum,
    ps.Minimum,
    ps.RoundHalfToEven,
    ps.RoundHalfAwayFromZero,
    ps.Floor,
    ps.Ceil,
    ps.Trunc,
    ps.Sign,
)
_LOSING_DIMENSIONS = (
    SimplexTransform,
    SumTo1,
    ZeroSumTransform,
    CholeskyCorrTransform,
    CholeskyCovTransform,
)
_UNNORMALISED = ((CARRV, "pm.CAR"), (ICARRV, "pm.ICAR"))
# These are wrong in PyMC 6.3. Each has arguments, and the probability of at most 1 that they give.
_DOUBTED_CDFS = {
    WaldRV: (pm.Wald, (1.0, 4.0), 0.5 + np.exp(8) * special.ndtr(-4)),
    DiscreteUniformRV: (pm.DiscreteUniform, (1, 4), 0.25),
}


def described(model: pm.Model, variables: Sequence[Graph]) -> tuple[Parameter, ...]:
    """The shape, dims and labels of each named variable."""
    parameters = []
    for variable, shape in zip(variables, shapes_of(variables), strict=True):
        dims = tuple(model.named_vars_to_dims.get(variable.name) or (None,) * len(shape))
        if not _fits_its_dims(model, variable, shape):
            dims = (None,) * len(shape)
        labels = tuple(model.coords.get(dim) for dim in dims)
        discrete = not variable.dtype.startswith("float")
        parameters.append(Parameter(variable.name, shape, dims, labels, discrete))
    return tuple(parameters)


def recordable_names(model: pm.Model) -> list[str] | None:
    """The variables that a sampler can store, or None if it can store all.

    Bambi's mean of `y ~ 1` has one element and the dims of the data, which samplers refuse.
    """
    derived = model.deterministics
    labelled = [each for each in derived if each.name in model.named_vars_to_dims]
    shapes = zip(labelled, shapes_of(labelled), strict=True)
    unfit = {each.name for each, shape in shapes if not _fits_its_dims(model, each, shape)}
    return [x.name for x in (*model.free_RVs, *derived) if x.name not in unfit] if unfit else None


def _fits_its_dims(model: pm.Model, variable: Graph, shape: tuple[int, ...]) -> bool:
    labels = map(model.coords.get, model.named_vars_to_dims.get(variable.name) or ())
    return all(each is None or len(each) == n for each, n in zip(labels, shape, strict=False))


def given_parents(model: pm.Model, rv: Graph) -> tuple[Graph, dict[str, Graph]]:
    """The variable as a graph of one input for each free parent, and those inputs by name."""
    others = [other for other in model.basic_RVs if other is not rv]
    above = set(ancestors([rv], blockers=others)) - {rv}
    given = {other: other.type() for other in model.free_RVs if other in above}
    inputs = {parent.name: each for parent, each in given.items()}
    for seen in above.intersection(model.observed_RVs):
        given[seen] = model.rvs_to_values[seen].astype(seen.dtype)
    return replaced(rv, given), inputs


def why_no_density(model: pm.Model, rv: Graph) -> str | None:
    """Why a continuous prior has no density on the space that samplers move in, if it has none."""
    if not rv.dtype.startswith("float"):
        return None
    alone, transform = given_parents(model, rv)[0], model.rvs_to_transforms.get(rv)
    if has_point_mass(alone):
        return (
            f"the prior of {rv.name} has a point mass, which its log density cannot express; draw "
            "a continuous variable and clip or round it in a pm.Deterministic, or compare the "
            "point mass as a model of its own"
        )
    constraints = [default_transform(part) for part in distributions_in(alone)]
    constraint = next((each for each in constraints if isinstance(each, _LOSING_DIMENSIONS)), None)
    steps = getattr(transform, "transform_list", [transform])
    if constraint and not any(
        isinstance(s, _LOSING_DIMENSIONS) or not is_from_pymc(s) for s in steps if s
    ):
        return (
            f"the elements of {rv.name} are tied by a constraint, so its prior has no density "
            f"without the {constraint.name} transform; give it that transform"
        )
    return None


def has_point_mass(x: Graph) -> bool:
    """Whether some element of x takes one value with positive probability.

    x comes from `given_parents`, so all that is random in it is its own.
    """
    if not x.dtype.startswith("float") or not _is_random(x):
        return True
    op, inputs = _op_of(x), x.owner.inputs
    if isinstance(op, DiracDeltaRV):
        return True
    if _draws(x):
        return any(map(has_point_mass, _components(x)))
    scalar = getattr(op, "scalar_op", None)
    if isinstance(scalar, _FLATTENING) and not hasattr(op, "axis"):
        return True
    if isinstance(op, Scan):
        inner = (getattr(node.op, "scalar_op", None) for node in op.fgraph.apply_nodes)
        return any(isinstance(each, _FLATTENING) for each in inner)
    if isinstance(scalar, ps.Switch) or is_if_else(op):
        return any(map(has_point_mass, inputs[1:]))
    if isinstance(op, Join | MakeVector):
        return any(map(has_point_mass, inputs))
    return all(has_point_mass(each) for each in inputs if hasattr(each, "dtype"))


def distributions_in(x: Graph) -> Iterator[Graph]:
    """x, and every distribution that it is made of, as the components of a mixture are."""
    if _draws(x):
        yield x
    for part in _components(x) if _draws(x) else filter(_is_random, x.owner.inputs):
        if part.owner and hasattr(part, "dtype"):
            yield from distributions_in(part)


def has_custom_logp(model: pm.Model, rv: Graph) -> bool:
    """Whether a user wrote the log density of the variable, or of one of its components."""
    for op in map(_op_of, distributions_in(given_parents(model, rv)[0])):
        if isinstance(op, CustomSymbolicDistRV):
            if not op.inline_logprob:
                return True
        elif isinstance(op, CustomDistRV) or not (is_from_pymc(op) or is_markov_chain(op)):
            return True
    return False


def is_markov_chain(op: Any) -> bool:
    """That of pymc-extras, by name as it may not be installed. It checks its own probabilities."""
    kind = type(op)
    return kind.__name__ == "DiscreteMarkovChainRV" and kind.__module__.startswith("pymc_extras.")


def dropping_constants(model: pm.Model, rv: Graph) -> str | None:
    """The name of a distribution in the variable whose log density PyMC leaves unnormalised."""
    ops = map(_op_of, distributions_in(given_parents(model, rv)[0]))
    return next((name for op in ops for kind, name in _UNNORMALISED if isinstance(op, kind)), None)


def faulty_part(model: pm.Model, rv: Graph) -> str | None:
    """What the variable's density needs, and the installed PyMC is measured to get wrong."""
    for whole in distributions_in(given_parents(model, rv)[0]):
        if lkj.is_faulty(op := _op_of(whole)):
            return "the LKJ density within a pm.CustomDist"
        if isinstance(op, TruncatedRV | CensoredRV):
            for part in distributions_in(whole):
                for kind, (named, *_) in _DOUBTED_CDFS.items():
                    if isinstance(_op_of(part), kind) and not _cdf_is_right(kind):
                        return f"the distribution function of pm.{named.__name__}"
    return None


@cache
def _cdf_is_right(kind: Any) -> bool:
    distribution, arguments, exact = _DOUBTED_CDFS[kind]
    log_cdf = pm.logcdf(distribution.dist(*arguments), 1)
    return bool(abs(np.exp(Steps([], simplified([log_cdf]))()[0]) - exact) < 1e-5)


def is_from_pymc(instance: object) -> bool:
    """Our LKJ distributions stand for PyMC's, and are tested with them."""
    return type(instance).__module__.startswith(("pymc.", "pytensor.", lkj.__name__))


def _op_of(x: Graph) -> Any:
    """`pymc.dims` wraps each distribution's Op."""
    return getattr(x.owner.op, "core_op", x.owner.op)


def _is_random(x: Graph) -> bool:
    return any(isinstance(each.type, RandomType) for each in ancestors([x]))


def _draws(x: Graph) -> bool:
    op = _op_of(x)
    return isinstance(op, pm.distributions.SymbolicRandomVariable | pt.random.op.RandomVariable)


def _components(x: Graph) -> list[Graph]:
    """What the values of the distribution x are made of. A plain distribution has nothing."""
    node, op = x.owner, x.owner.op
    if isinstance(op, CensoredRV | CustomSymbolicDistRV):
        return [opened(node)[x.index]]
    if isinstance(op, TruncatedRV):
        return [op.base_rv_op.make_node(*node.inputs[:-2]).default_output()]
    if isinstance(op, _BaseMixtureRV):
        return list(node.inputs[2:])
    return [each for each in node.inputs if hasattr(each, "dtype") and each.owner and _draws(each)]
