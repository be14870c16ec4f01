"""The data that a Stan program observes: the variates of its likelihood."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayestwin.density.interface import Values
from bayestwin.density.stan.flow import Call, joined
from bayestwin.density.stan.tracing import VARIATE, Tracer


def observed_by(tracer: Tracer, points: np.ndarray, data: Mapping[str, Any]) -> Values | None:
    """None if the likelihood does not show them, as when it is weighted or written by hand."""
    source = tracer.source
    assert source.statements
    statements, terms = source.statements, source.statements.terms("likelihood", "mixed")
    calls = statements.likelihoods
    sites = {
        at: same
        for at, key in enumerate(source.keys)
        if (same := [call for call in calls.values() if call.key == key])
    }
    variates = joined(call.variate for call in calls.values())
    is_weighted = any(term.weighted and term.data for term in terms.values())
    # A term of the data alone may be the Jacobian of their transformation.
    by_hand = any(
        term.data & statements.observed and not term.parameters for term in terms.values()
    )
    is_shared = any(call.key not in statements.only_likelihood for call in calls.values())
    if is_weighted or by_hand or is_shared or "residual" in variates.forms or not len(points):
        return None
    record = tracer.record(points[:2], tracer.likelihood, dict.fromkeys(sites, VARIATE))
    found: dict[str, list[np.ndarray]] = {}
    for at in filter(record.visits.__contains__, sites):
        first, second = record.variates(at)
        # What moves with the parameters is imputed.
        values = first[first == second].astype(int if _is_discrete(sites[at]) else float)
        name = ", ".join(sorted(joined(call.variate for call in sites[at]).data))
        found.setdefault(name, []).append(values)
    seen = {name: np.concatenate(parts) for name, parts in found.items()}
    is_sum = all(term.calls and not term.bent & calls.keys() for term in terms.values())
    if np.isnan(record.target).any():
        return None
    if is_sum and "" not in seen and all(call.is_density for call in calls.values()):
        return seen

    # A mixture visits each datum several times, and constants too.
    densities = joined(call.variate for call in calls.values() if call.is_density)
    if variates.forms != {"copy"} or not variates.data <= densities.data <= data.keys():
        return None
    visited = np.concatenate([[], *seen.values()])
    whole = {name: np.asarray(data[name]) for name in sorted(densities.data)}
    if not all(x.dtype.kind in "if" and np.isin(x, visited).all() for x in whole.values()):
        return None
    counts = joined(call.variate for call in calls.values() if _is_discrete([call])).data
    return {name: x.astype(int if name in counts else float) for name, x in whole.items()}


def _is_discrete(calls: list[Call]) -> bool:
    return calls[0].key[1].endswith("_lpmf")
