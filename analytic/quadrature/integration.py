"""Quadrature of a plain callable in a few dimensions, with its error."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin.errors import QuadratureError
from bayestwin.integration.integral import STUDENT, Integral, integrals, margin
from bayestwin.integration.joint_scores import JointScores
from bayestwin.integration.layout import Layout
from bayestwin.integration.marginals import of_values
from bayestwin.integration.newton import Modes
from bayestwin.integration.nodes import LogDensity, Weighted, standard_error
from bayestwin.integration.rays import Rays
from bayestwin.integration.search import Search

from .._input import Array

# Beyond this, two million Sobol' points do not reach the default error.
MAX_DIMENSIONS = 8
# A rule that is no better than this, in a probability, at its largest is declined.
LARGEST_ERROR = 3e-3
# The density is called on so many rows at a time, which bounds its memory.
_BLOCK = 2**12
# The nodes of each round that fits the layout, and of the first rule.
_FITTING_POINTS, _FIRST_POINTS = 2**13, 2**16

type Quantities = Callable[[Array], Mapping[str, Array]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Quadrature:
    """log ∫ p(u) du and the distributions under p. Made by `integrate`.

    Attributes
    ----------
    log_integral, log_integral_error : float
        The log integral and its error, in nats.
    marginals : dict
        The distribution of each quantity.
    cdf_error : float
        The error in their probabilities.
    points : int
        The number of nodes.
    scores : callable
        Maps the quantities to uncorrelated scores.
    basins : list
        Where the searches for modes ended.

    Examples
    --------
    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> starts = np.random.default_rng(0).normal(size=(64, 2))
    >>> found = analytic.integrate(lambda u: -((u - 3) ** 2).sum(axis=1) / 2, starts)
    >>> round(found.marginals["u[0]"].mean(), 1)
    3.0
    """

    log_integral: float
    log_integral_error: float
    marginals: dict[str, Any] = field(repr=False)
    cdf_error: float
    points: int
    scores: JointScores = field(repr=False)
    basins: list[Modes] = field(repr=False)
    _integral: Integral = field(repr=False)

    def draw(self, log_density: LogDensity, count: int, rng: np.random.Generator) -> Array:
        """u ~ p(u), independent, by rejection."""
        return self._integral.draw(_in_blocks(log_density), count, rng)


def integrate(
    log_density: LogDensity,
    starts: ArrayLike,
    *,
    quantities: Quantities | None = None,
    error: float = 1e-3,
    max_points: int = 2**21,
    seed: int = 0,
) -> Quadrature:
    """∫ p(u) du over ℝᵈ for d up to 8, and the marginals under p, each with its error.

    Parameters
    ----------
    log_density : callable
        log p, which maps rows (n, d) to values (n,).
    starts : array_like of shape (n, d)
        Points from which to climb to the modes: an eighth of them, and then more for as long as new
        modes turn up.
    quantities : callable, optional
        Maps rows to named columns, whose marginals are tabulated: by default `u[0]`, `u[1]`, ...
    error : float
        The error to reach, in nats and in probabilities.
    max_points : int
        Roughly the most nodes to use.
    seed : int
        The seed of the search and of the scramblings.

    Returns
    -------
    Quadrature

    Raises
    ------
    QuadratureError
        If the error stays above both `error` and 3e-3.

    Examples
    --------
    The integral of exp(−‖u‖²/2) over the plane is 2π, and log 2π = 1.838.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> starts = np.random.default_rng(0).normal(size=(64, 2))
    >>> found = analytic.integrate(lambda u: -(u**2).sum(axis=1) / 2, starts)
    >>> round(found.log_integral, 2)
    1.84
    """
    starts = np.asarray(starts, float)
    if starts.ndim != 2 or not 1 <= starts.shape[1] <= MAX_DIMENSIONS:
        raise QuadratureError(
            f"quadrature takes rows of 1 to {MAX_DIMENSIONS} dimensions, not shape {starts.shape}"
        )
    density, rng = _in_blocks(log_density), np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        search = Search(density, starts)
        centre, root = search.best
        if Rays.of(density, centre, root.T).endless() is not None:
            raise QuadratureError("the density does not fall off, so it has no finite integral")
        search.exhaust(len(starts) // 8, len(starts))
        layout = Layout.about(search.summits()).adapted(density, _FITTING_POINTS, rng, 5)[0]
        for integral in integrals(density, layout, min(_FIRST_POINTS, max_points), rng):
            is_last = len(integral.nodes) * 2**0.5 > max_points
            if is_last or _bound(integral) <= error:
                found = _tabulated(integral, quantities or _columns, search)
                if (worst := max(found.log_integral_error, found.cdf_error)) <= error or is_last:
                    break
    if not worst <= max(error, LARGEST_ERROR):
        cause = (
            "mass lies outside the nodes, in a very heavy tail, a funnel or a thin ridge"
            if integral.nodes.unreached > worst / 10
            else "the quadrature does not converge"
        )
        raise QuadratureError(f"{cause}: the error is {worst:.1g} at {found.points:,} points")
    return found


def _in_blocks(log_density: LogDensity) -> LogDensity:
    """The same in bounded memory, with -inf where the density overflows or is undefined."""

    def density(U: Array) -> Array:
        with np.errstate(all="ignore"):
            blocks = [log_density(U[at : at + _BLOCK]) for at in range(0, len(U), _BLOCK)]
        if (values := np.concatenate(blocks, axis=None, dtype=float)).shape != (len(U),):
            raise QuadratureError("the log density must give one value for each row")
        return np.where(np.isfinite(values) & np.isfinite(U).all(axis=1), values, -np.inf)

    return density


def _columns(U: Array) -> dict[str, Array]:
    return {f"u[{index}]": column for index, column in enumerate(U.T)}


def _bound(integral: Integral) -> float:
    return margin(integral.se / STUDENT, integral.points.replicates)


def _tabulated(integral: Integral, quantities: Quantities, search: Search) -> Quadrature:
    points = integral.points
    columns = quantities(points.rows)
    tables = {name: of_values(x, points) for name, x in columns.items()}
    for name, table in tables.items():
        if hasattr(table.distribution, "pmf"):
            raise QuadratureError(
                f"the posterior of {name} is narrower than its rounding error; centre it"
            )
    X = np.column_stack(list(columns.values())).clip(-1e150, 1e150)
    scores = JointScores.of_points(list(columns), X, points.weights)
    errors = [*(table.cdf_error for table in tables.values()), _error_of(scores(X), points)]
    return Quadrature(
        log_integral=integral.log_value,
        log_integral_error=_bound(integral),
        marginals={name: table.distribution for name, table in tables.items()},
        cdf_error=max(errors) + integral.nodes.unreached,
        points=len(integral.nodes),
        scores=scores,
        basins=search.ends,
        _integral=integral,
    )


def _error_of(scores: Array, points: Weighted) -> float:
    """Of the scores' moments, as an error in a probability, of which checks allow them four."""
    moments = []
    for own in (points.replicate == at for at in range(points.replicates)):
        Z, weights = np.column_stack([np.ones(own.sum()), scores[own]]), points.weights[own]
        products = (Z.T * weights) @ Z / weights.sum()
        # A relative error in a variance is half as large in a scale.
        moments.append(products - np.diag(np.diag(products)) / 2)
    return margin(standard_error(np.array(moments)).max(), points.replicates) / 4
