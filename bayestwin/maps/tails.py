"""Whether a proposal's weights have a heavy tail."""

import numpy as np


def pareto_k_of(terms: np.ndarray) -> float:
    """The shape of the upper tail. One that cannot be fitted is the worst case, infinity."""
    from arviz_stats.base import array_stats

    try:
        with np.errstate(all="ignore"):
            k = float(array_stats.pareto_khat(terms[None], r_eff=1.0, tail="right"))
    except ValueError:
        # ArviZ refuses a tail whose values are all the same.
        return np.inf
    return k if np.isfinite(k) and np.isfinite(terms).all() else np.inf
