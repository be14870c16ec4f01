"""The exact answer for a table, without sampling and without PyMC."""

import math
from typing import Any

from bayestwin.analytic import Marginal
from bayestwin.data.tables import TableSource
from bayestwin.errors import InputError, as_input_error
from bayestwin.kinds import problem
from bayestwin.results.fit import FitResult, ParameterSummary

__all__ = ["fit"]


def fit(kind: str, data: TableSource, *, prob: float = 0.95, **options: Any) -> FitResult:
    """p(θ | D) and log p(D) in closed form, for a `kind` of model on a file or DataFrame.

    Central intervals hold `prob`. `options` are those of the kind and of the reader.
    """
    if not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, not {prob}")
    posed = problem(kind, data, **options)
    with as_input_error():
        exact = posed.prior.fit(**posed.data)
    if not math.isfinite(exact.log_evidence):
        raise InputError("the log evidence overflows; rescale the data or the hyperparameters")
    return FitResult(
        kind=kind,
        n=int(exact.n),
        log_evidence=float(exact.log_evidence),
        prob=prob,
        posterior={name: _summary(marginal, prob) for name, marginal in exact.marginals.items()},
        notes=posed.notes,
    )


def _summary(marginal: Marginal, prob: float) -> ParameterSummary:
    lower, upper = marginal.ppf([(1 - prob) / 2, (1 + prob) / 2])
    return ParameterSummary(
        mean=_if_finite(marginal.mean()),
        sd=_if_finite(marginal.std()),
        lower=_if_finite(lower),
        upper=_if_finite(upper),
    )


def _if_finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
