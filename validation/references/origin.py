"""Whether a twin was derived from the model and the data that it is now asked to judge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.density.interface import Density
from bayestwin.density.selection import latent_names
from bayestwin.results.records import Check
from bayestwin.results.twin import Origin
from bayestwin.results.verdict import Verdict
from bayestwin.validation.case import Case
from bayestwin.words import listing

# A log density that varies by less than this, in nats, moves no mean by over 0.001 sd.
_NATS = 1e-3
# The share of a log density that its rounding may reach, in double and in single precision.
_ROUNDING = {False: 1e-11, True: 1e-5}
_AGAIN = "Derive the twin again"


def with_origin_checked(case: Case, *fits: xr.DataTree | None) -> tuple[Case, Check | None]:
    """The case with a note on what is left open, and a check if the two are known to differ."""
    if not (origin := getattr(case.reference, "origin", None)) or not isinstance(origin, Origin):
        return case, None
    from bayestwin.derivation.twin.origin import names_digest

    if case.model is None:
        return _by_observed_data(case, origin, [fit for fit in fits if fit is not None])
    density = case.density
    if names_digest(density) != origin.names:
        if (seen := density.observed()) and origin.observed and _differ(origin, seen):
            return _against(case, "inconclusive", f"this model observes other data. {_AGAIN}")
        return _unconfirmed(
            case,
            "This model has other parameters than the twin's, so the two could not be compared. A "
            "pass shows only that the draws match the twin.",
        )
    if found := _by_density(case, origin, density):
        return found
    # With its model, a stored twin can compute the Deterministics of each draw again.
    own = density if density.derived and not latent_names(density) else None
    return replace(case, reference=replace(case.reference, density=own)), None


def _by_density(case: Case, origin: Origin, density: Density) -> tuple[Case, Check | None] | None:
    from bayestwin.derivation.twin.origin import evaluated

    if len(origin.log_densities) < 2:
        return _unconfirmed(case, "The twin could not be compared with this model.")
    with np.errstate(all="ignore"):
        heights, coordinates = evaluated(density, origin.points)
        gaps = heights - origin.log_densities
        spread = float(np.ptp(gaps))
    rounding = _ROUNDING[origin.single_precision or density.single_precision]
    allowed = _NATS + rounding * np.abs(origin.log_densities).max()
    if spread <= allowed:
        has_evidence = density.keeps_constants and case.reference.log_evidence is not None
        if not has_evidence or abs(gaps.mean()) <= allowed + 6 * density.constant_se:
            return None
        note = (
            f"This model's log density is {gaps.mean():+.3g} nats from that of the twin's model "
            "at every point tried, so it has the same posterior and another evidence."
        )
        return replace(case, notes=(*case.notes, note)), None
    if not np.allclose(coordinates, origin.coordinates, rtol=1e-4, atol=1e-4):
        return _against(
            case,
            "inconclusive",
            f"this model's parameters have other bounds or transforms. {_AGAIN}",
        )
    seen = density.observed()
    what = (
        "other data" if seen and _differ(origin, seen) else "another prior, likelihood or covariate"
    )
    size = f" by up to {np.abs(gaps).max():.2g} nats" * bool(np.isfinite(spread))
    return _against(
        case, "fail", f"this model has {what}, and its log density differs{size}. {_AGAIN}"
    )


def _by_observed_data(
    case: Case, origin: Origin, fits: list[xr.DataTree]
) -> tuple[Case, Check | None]:
    """Without a model there are only the data that a fit may have kept."""
    from bayestwin.derivation.twin.origin import values_digest

    groups = (fit["observed_data"] for fit in fits if "observed_data" in fit.children)
    arrays = [(str(name), x) for group in groups for name, x in group.data_vars.items()]
    shared = [(name, x) for name, x in arrays if name in origin.observed and x.dtype.kind in "biuf"]
    if other := sorted({name for name, x in shared if values_digest(x) != origin.observed[name]}):
        reason = f"these draws were fitted to other values of {listing(other)}. {_AGAIN}"
        return _against(case, "inconclusive", reason)
    note = "No model was given, so it was not checked that the draws are of the twin's model"
    note += ". The observed values are the same." if shared else " and data."
    return replace(case, notes=(*case.notes, *[note] * bool(fits))), None


def _differ(origin: Origin, observed: Mapping[str, Any]) -> bool:
    """Whatever the names, as another language may have others."""
    from bayestwin.derivation.twin.origin import values_digest

    def total(digests: Iterable[str]) -> int:
        return sum(int(each, 16) for each in digests) % 2**64

    return total(origin.observed.values()) != total(map(values_digest, observed.values()))


def _unconfirmed(case: Case, *notes: str) -> tuple[Case, None]:
    """A failure may then be the model's, and not the engine's."""
    reference = replace(case.reference, blame=None)
    return replace(case, reference=reference, notes=(*case.notes, *notes)), None


def _against(case: Case, verdict: Verdict, reason: str) -> tuple[Case, Check]:
    check = Check(
        kind="identity",
        engine=None,
        verdict=verdict,
        message=f"the twin is not of this {'fit' if case.model is None else 'model'}: {reason}",
        blame="model-or-reference" if verdict == "fail" else None,
    )
    return _unconfirmed(case)[0], check
