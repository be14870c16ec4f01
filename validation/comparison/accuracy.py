"""How far one fit is from the reference, in a few figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayestwin.results.comparison import EngineResult, ParameterErrors
from bayestwin.results.records import ParameterResult
from bayestwin.validation.fit import Fit
from bayestwin.validation.references.distribution import Distribution
from bayestwin.validation.references.protocol import Reference

_TAILS = np.array([0.025, 0.975])
# A normal's central 95% interval, in sds. It gives a unit where there is no sd.
_WIDTH = 3.92


class Accuracy:
    """Measures fits against one reference, whose quantiles are found once."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._quantiles: dict[str, np.ndarray | None] = {}

    def of(self, row: EngineResult, fit: Fit, judged: Sequence[ParameterResult]) -> EngineResult:
        """The row with the errors of the parameters that the posterior check has `judged`."""
        row = replace(row, draws=fit.matrix.shape[0] * fit.matrix.shape[1])
        if not judged:
            return row
        columns = dict(zip(fit.parameters, np.moveaxis(fit.matrix, -1, 0), strict=True))
        errors = tuple(
            ParameterErrors(
                name=each.name,
                mean_error=each.mean_error,
                mean_error_se=each.mean_error_se,
                sd_ratio=1 + each.scale_error,
                sd_ratio_se=each.scale_error_se,
                tail_error=self._tail_error(each, columns.get(each.name)),
            )
            for each in judged
        )
        tails = [abs(each.tail_error) for each in errors if each.tail_error is not None]
        equivalent = equivalent_draws(errors)
        return replace(
            row,
            mean_error=max(abs(each.mean_error) for each in errors),
            sd_ratio=max((each.sd_ratio for each in errors), key=lambda ratio: abs(ratio - 1)),
            tail_error=max(tails, default=None),
            equivalent_draws=equivalent,
            accuracy_per_second=equivalent / row.seconds if row.seconds else None,
            parameters=errors,
        )

    def _tail_error(self, judged: ParameterResult, x: np.ndarray | None) -> float | None:
        if x is None:
            return None
        own = np.quantile(x, _TAILS)
        if judged.name not in self._quantiles:
            self._quantiles[judged.name] = _tail_quantiles(self._marginal(judged.name), own)
        if (exact := self._quantiles[judged.name]) is None:
            return None
        unit = judged.reference_sd or (exact[1] - exact[0]) / _WIDTH
        return float(max((own - exact) / unit, key=abs))

    def _marginal(self, name: str) -> Distribution | None:
        if name in self._reference.marginals:
            return Distribution.of(self._reference.marginals[name])
        return self._reference.draws.distributions.get(name) if self._reference.draws else None


def equivalent_draws(errors: Sequence[ParameterErrors]) -> float:
    """2 / mean(m² + 2·log²r), for errors m in the means and ratios r of the sds.

    For n exact draws of a normal, m² and 2·log²r each average 1/n. An error counts as its standard
    error at least, so that a lucky fit does not look better than its draws can be.
    """
    m, m_se, r, r_se = np.array(
        [(e.mean_error, e.mean_error_se, e.sd_ratio, e.sd_ratio_se) for e in errors]
    ).T
    r = np.maximum(r, np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        squares = np.maximum(m**2, m_se**2) + 2 * np.maximum(np.log(r) ** 2, (r_se / r) ** 2)
    return float(2 / squares.mean())


def _tail_quantiles(marginal: Distribution | None, near: np.ndarray) -> np.ndarray | None:
    """None for a discrete parameter, whose quantiles jump."""
    if marginal is None or marginal.pmf:
        return None
    found = marginal.quantiles(_TAILS, near)
    return found if found[0] < found[1] else None
