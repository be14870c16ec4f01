"""Whether a Bayes factor hangs on priors that Bambi, and not the user, made different."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from bayestwin.density.interface import Density
from bayestwin.execution.progress import Progress
from bayestwin.marginal_likelihood.estimation import estimator_of
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.runs import PooledEstimate
from bayestwin.results.evidence import Reason

# In nats. The first changes a Bayes factor by 65%, and the second is small beside it.
_MOST_CHANGE, _PRECISION = 0.5, 0.03


def against_automatic_priors(
    named: Sequence[tuple[str, Density]],
    estimates: Sequence[PooledEstimate],
    options: EvidenceOptions,
    show: Progress,
) -> list[PooledEstimate]:
    """The estimates, each with a reason against it if common priors would move it too far."""
    if len(named) < 2 or "bayestwin.density.bambi.adapter" not in sys.modules:
        return list(estimates)
    from bayestwin.density.bambi.priors import with_common_priors

    rough = EvidenceOptions(method=options.method, precision=_PRECISION, seed=options.seed)
    changes, names = [0.0] * len(named), {}
    for at, (names[at], density) in with_common_priors([each for _, each in named]).items():
        show(f"{named[at][0]}, with the prior of {', '.join(names[at])} that the others have:")
        again = estimator_of(density, rough)((options.seed, at), show)
        changes[at] = again.log_evidence - estimates[at].log_evidence
    found = list(estimates)
    for at in names:
        change = max((changes[at] - other for other in changes), key=abs)
        # Of two models that are moved apart, the one that moves more is to blame.
        if abs(change) > _MOST_CHANGE and abs(changes[at]) >= abs(change) / 2:
            reason = Reason.of("automatic_priors", names=", ".join(names[at]), change=change)
            found[at] = found[at].against(reason)
    return found
