"""`derive`: the exact twin of a user's own model."""

from __future__ import annotations

from numbers import Real
from pathlib import Path
from typing import Any

from bayestwin._api.verb import verb
from bayestwin.density.languages import density_of
from bayestwin.density.selection import VarNames, chosen_variables
from bayestwin.derivation import Precision
from bayestwin.derivation import derive as derivation_of
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.derivation.twin.making import twin_of
from bayestwin.errors import InputError, NotDerivable, check_counts
from bayestwin.execution.progress import progress_to
from bayestwin.execution.state import reproducibly
from bayestwin.validation.model_file import models_from


@verb()
@reproducibly()
def derive(
    model: Any,
    *,
    data: Any = None,
    var_names: VarNames = None,
    precision: float | None = None,
    prob: float = 0.95,
    seed: int = 0,
    progress: bool = True,
) -> DerivedTwin:
    """The posterior and log evidence of a model with their errors, derived from its structure.

    Gaussian blocks are integrated in closed form, small independent groups by a quadrature each,
    and discrete variables by sums. Quasi-Monte Carlo takes up to 12 more dimensions, and weighted
    draws take latent fields and many coefficients.

    Parameters
    ----------
    model : pm.Model, bambi.Model, Density, callable or path
        A callable returns a model, and a file defines `model`.
    data : path or mapping, optional
        The data of a Stan program, or the arguments of a NumPyro function.
    var_names : str or list of str, optional
        The variables to tabulate, as in ArviZ. The default is all but the Deterministics that have
        a value for each row of the data.
    precision : float, optional
        The standard error that the log evidence must reach, in nats. By default the aim is 0.002,
        and a costly model may stop short of it.
    prob : float, default 0.95
        The probability in each central interval.
    seed : int, default 0
        It moves the answer only within its stated error.
    progress : bool, default True
        Whether a derivation that takes over five seconds shows its steps on standard error.

    Returns
    -------
    DerivedTwin
        A reference for `validate`, with `log_evidence`, `se`, `posterior`, `steps`, `marginals`,
        `sample`, `summary`, `plot` and `save`. Under an improper prior `log_evidence` is None.

    Raises
    ------
    NotDerivable
        If no rule applies. The message names the variable and the operation in the way.

    Examples
    --------
    Eight schools:

    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    ...     theta = pm.Normal("theta", mu, tau, shape=8)
    ...     sigma = [15, 10, 16, 11, 9, 11, 10, 18]
    ...     y = pm.Normal("y", theta, sigma, observed=[28, 8, -3, 7, -1, 1, 18, 12])
    >>> twin = bt.derive(model)
    >>> round(twin.log_evidence, 2), round(twin.posterior["tau"].mean, 1)
    (-31.31, 3.6)
    >>> [(step.rule, step.variables) for step in twin.steps]
    [('gaussian', ('mu', 'theta')), ('quadrature', ('tau',))]
    """
    check_counts(seed=(seed, 0))
    if not 0 < prob < 1:
        raise InputError(f"`prob` must lie between 0 and 1, not {prob!r}")
    if precision is not None and not (isinstance(precision, Real) and 0 < precision <= 1):
        raise InputError(
            f"`precision` is a standard error in nats, above 0 and at most 1, not {precision!r}"
        )
    name, show = str(model) if isinstance(model, str | Path) else "", progress_to(progress)
    density = density_of(*models_from([model], data, needs_parameters=False))
    chosen_variables(density, var_names)
    found = derivation_of(density, seed, Precision.of(precision), show)
    if precision and not found.se <= precision:
        raise NotDerivable(
            f"its error stays at {found.se:.1g} nats, and `precision` asks for {precision:g}"
        )
    return twin_of(found, var_names, name=name, prob=prob, progress=show, to_keep=True)
