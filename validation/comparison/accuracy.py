"""How far one fit is from the reference, in a few figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayestwin.results.comparison import EngineResult, ParameterErrors
from bayestwin.results.records import ParameterResult


def with_accuracy(row: EngineResult, judged: Sequence[ParameterResult]) -> EngineResult:
    """The row with the errors of the parameters that the posterior check has `judged`."""
    if not judged:
        return row
    errors = tuple(
        ParameterErrors(
            name=each.name,
            mean_error=each.mean_error,
            mean_error_se=each.mean_error_se,
            sd_ratio=1 + each.scale_error,
            sd_ratio_se=each.scale_error_se,
            tail_error=each.tail_error,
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
