"""Which of PyMC's parameter checks are part of a model's density."""

from __future__ import annotations

import pymc as pm
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph import FunctionGraph

from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.structure import is_from_pymc

_ZERO_SUM = "mean(value, axis=n_zerosum_axes) = 0"


def with_needed_checks(model: pm.Model, name: str, factor: Graph) -> Graph:
    """None with `check_bounds=False`, and none of a zero sum that the transform ensures."""
    transform = model.rvs_to_transforms.get(model[name])
    # By name, as `pymc.dims` has a class of its own.
    sums_to_zero = is_from_pymc(transform) and type(transform).__name__ == "ZeroSumTransform"
    if model.check_bounds and not sums_to_zero:
        return factor
    graph = FunctionGraph(outputs=[factor], clone=True, copy_inputs=False)
    for node in graph.toposort():
        is_check = isinstance(node.op, CheckParameterValue)
        if is_check and (node.op.msg == _ZERO_SUM or not model.check_bounds):
            graph.replace(node.out, node.inputs[0])
    return graph.outputs[0]
