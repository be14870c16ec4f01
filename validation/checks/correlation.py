"""A wrong dependence in the user's own parameters, for the message of a check that has failed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from bayestwin.reference import Reference
from bayestwin.validation.checks.statistics import CheckStatistic
from bayestwin.validation.references.columns import columns_of

# So many draws give a correlation to 0.016. The matrix of so many parameters takes under 1 MB.
_DRAWS, _MOST_PARAMETERS = 4000, 300
# A covariance of scores that a small error in the marginals does not explain.
_LARGE = 0.3


@dataclass(frozen=True)
class Correlation:
    """Of two parameters' normal ranks, which is Pearson's correlation if they are Gaussian."""

    names: tuple[str, str]
    found: float
    expected: float | None


def worst_correlation(
    reference: Reference,
    draws: np.ndarray,
    suspects: Sequence[str],
    rejected: Sequence[CheckStatistic],
    ess: float,
) -> Correlation | None:
    """Among the first of `suspects`. None if none stands out."""
    parameters = reference.parameters
    if reference.draws:
        theirs = reference.draws.only(parameters).matrix
    elif reference.sample:
        fit = reference.sample(_DRAWS, chains=1, seed=0)
        theirs = columns_of(fit["posterior"].to_dataset(), parameters, reference.entries)
    else:
        return _lost_correlation(parameters, draws, rejected, ess)
    chosen = set(suspects[:_MOST_PARAMETERS])
    columns = [at for at, name in enumerate(parameters) if name in chosen]
    if len(columns) < 2:
        return None
    (found, n), (expected, m) = (_of_ranks(x[..., columns]) for x in (draws, theirs))
    fisher = np.abs(np.arctanh(found) - np.arctanh(expected))
    # Five standard errors, so that the largest of many chance differences is not named.
    error = np.abs(found - expected) * (fisher > 5 * np.sqrt(1 / min(n, ess) + 1 / m))
    # The matrix is symmetric only to rounding, which must not decide the order of the names.
    i, j = np.unravel_index(np.triu(error).argmax(), error.shape)
    names = parameters[columns[i]], parameters[columns[j]]
    worst = Correlation(names, float(found[i, j]), float(expected[i, j]))
    return worst if error[i, j] > 0.01 else None


def _lost_correlation(
    parameters: Sequence[str], draws: np.ndarray, rejected: Sequence[CheckStatistic], ess: float
) -> Correlation | None:
    """Without the reference's draws: a pair that is uncorrelated, though its scores are not."""
    pairs = [s for s in rejected if {s.parameter, s.other} <= set(parameters)]
    if not pairs or abs((worst := max(pairs, key=lambda s: abs(s.error))).error) < _LARGE:
        return None
    names = worst.parameter, worst.other
    found, n = _of_ranks(draws[..., [parameters.index(name) for name in names]])
    is_lost = abs(found[0, 1]) < 5 / np.sqrt(min(n, ess))
    return Correlation(names, found[0, 1], None) if is_lost else None


def _of_ranks(draws: np.ndarray) -> tuple[np.ndarray, int]:
    rows = draws.reshape(-1, draws.shape[-1])
    rows = rows[:: max(len(rows) // _DRAWS, 1)]
    z = special.ndtri((stats.rankdata(rows, axis=0) - 0.5) / len(rows))
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.corrcoef(z.T)).clip(-0.9999, 0.9999), len(rows)
