"""Several variables as one flat vector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import ancestors, graph_replace
from pytensor.tensor.type import TensorType

from bayestwin.density.pymc.graph.steps import Graph, Steps, quickly, simplified

type Shape = tuple[int, ...]


def tensor(variable: Graph) -> Graph:
    """A plain tensor, also of a `pymc.dims` variable."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def joined(variables: Iterable[Graph]) -> Graph:
    return pt.concatenate([tensor(each).ravel() for each in variables] or [pt.zeros(0)])


def split(shapes: Sequence[Shape], like: Sequence[Graph]) -> tuple[Graph, list[Graph]]:
    """A flat vector, and its pieces in the shapes and types of the variables."""
    point = pt.vector("point", shape=(sum(map(prod, shapes)),), dtype="float64")
    parts, start = [], 0
    for shape, variable in zip(shapes, like, strict=True):
        part = point[start : start + prod(shape)] if shape else point[start]
        part = part.reshape(shape) if shape[1:] else part
        parts.append(variable.type.filter_variable(part.astype(variable.dtype)))
        start += prod(shape)
    return point, parts


def probes_of(point: Graph) -> np.ndarray:
    """Rows at which graphs of the point are tried. A model puts its own in the tag."""
    if (own := getattr(point.tag, "probes", None)) is not None:
        return own
    return np.linspace([0.2, 0.1], [0.5, 0.4], point.type.shape[0]).T


@quickly()
def shapes_of(variables: Sequence[Graph]) -> list[Shape]:
    unknown = [each for each in variables if None in each.type.shape]
    shapes = [tensor(each).shape for each in unknown]
    with np.errstate(all="ignore"):
        sizes = Steps([], simplified(shapes, "fast_compile"))() if unknown else []
    found = {each: tuple(size.tolist()) for each, size in zip(unknown, sizes, strict=True)}
    return [found.get(each, each.type.shape) for each in variables]


def with_data_fixed(outputs: list[Graph]) -> list[Graph]:
    """Data as constants, so that what depends on them alone is computed once."""
    fixed = {
        v: v.type.filter_variable(pt.constant(v.get_value()))
        for v in ancestors(outputs)
        if isinstance(v, SharedVariable) and isinstance(v.type, TensorType)
    }
    return graph_replace(outputs, fixed, strict=False) if fixed else outputs
