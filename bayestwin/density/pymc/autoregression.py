"""Draws of many autoregressions at once. PyMC's loop over time would run once for each draw."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.timeseries import AutoRegressiveRV
from pytensor.tensor.random.op import RandomVariable

from bayestwin.density.pymc.graph.steps import Graph


class Autoregression(RandomVariable):
    """xₜ = c + Σₖ ρₖ·xₜ₋ₖ + σ·εₜ, after the values `start`. It is as long as `like`."""

    name, signature, dtype = "autoregression", "(),(o),(),(o),(t)->(t)", "float64"

    def rng_fn(self, rng: np.random.Generator, *arguments: Any) -> np.ndarray:
        c, rho, sigma, start, like, _ = arguments
        order, batch = rho.shape[-1], (c.shape, sigma.shape, rho.shape[:-1], start.shape[:-1])
        x = c + sigma * rng.standard_normal((like.shape[-1], *np.broadcast_shapes(*batch)))
        x[:order] = np.moveaxis(start, -1, 0)
        for t in range(order, len(x)):
            x[t] += sum(rho[..., k] * x[t - 1 - k] for k in range(order))
        return np.moveaxis(x, 0, -1)


def without_its_loop(rv: Graph) -> Graph:
    """A variable with the same distribution, or the variable itself if it is no `pm.AR`."""
    op = rv.owner.op
    if not isinstance(op, AutoRegressiveRV):
        return rv
    rho, sigma, start, steps, rng = rv.owner.inputs
    c, rho = (rho[..., 0], rho[..., 1:]) if op.constant_term else (0.0, rho)
    rho, like = pt.broadcast_to(rho, start.shape), pt.zeros(op.ar_order + steps)
    return Autoregression().make_node(rng, None, c, rho, sigma, start, like).outputs[1]
