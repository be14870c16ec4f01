"""From two densities to their relation: the same, the same up to a constant, or different."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.starts import chain_starts
from bayestwin.errors import InputError
from bayestwin.results.sameness import Sameness
from bayestwin.validation.same.derived import differing_quantities
from bayestwin.validation.same.gaps import DensityPair
from bayestwin.validation.same.pairing import Pairing, pairings_of
from bayestwin.validation.same.points import NoPosteriorPoints, posterior_points, tail_points
from bayestwin.validation.same.search import Bound, GapSearch
from bayestwin.validation.same.shifts import shifts_of
from bayestwin.validation.same.spikes import highest_spike

# A difference in a tenth of the posterior shows at so many points 999 times in 1,000.
_BULK_POINTS, _EXAMPLES = 64, 6
# If rounding alone may move the gap this far in the bulk, agreement shows nothing.
_COARSEST = 0.01


@np.errstate(all="ignore")
def relation_of(a: Density, b: Density, mapping: Mapping[str, str], seed: int) -> Sameness:
    rng = np.random.default_rng(seed)
    pairings = pairings_of(a, b, mapping)
    pairing = min(pairings, key=lambda each: len(each.faults))
    sizes = [(density.size, density.discrete_columns.sum()) for density in (a, b)]
    if has_other_parameters := sizes[0] != sizes[1]:
        pairing = max(pairings, key=lambda each: len(each.found))
    elif pairing.faults:
        raise InputError("; ".join(next(iter(each.faults.values())) for each in pairings[::-1]))

    gap, note = None, ""
    try:
        bulk = posterior_points(pairing.source, rng)
    except NoPosteriorPoints as reason:
        bulk = np.where(
            pairing.source.discrete_columns,
            pairing.source.initial_point(),
            chain_starts(pairing.source, _BULK_POINTS, rng),
        )
        note = (
            f"{pairing.source_name} could not be sampled ({reason}), so points near its initial "
            "point stand in for the bulk."
        )
    if has_other_parameters:
        found = _with_other_parameters(a, b, pairings)
    elif (comparison := DensityPair(pairing, _some(bulk, rng))).overlaps:
        found, is_wider = _of_gaps(comparison, bulk, rng)
        if found.relation != "different":
            found = _with_a_closer_look(found, comparison, bulk, mapping, rng)
            return replace(found, notes=(note, *found.notes)) if note else found
        gap = None if is_wider else comparison(bulk).gap
    else:
        found = _without_overlap(pairing, bulk)
    if found.relation == "different" and not note:
        try:
            return replace(found, shifts=shifts_of(pairing, bulk, gap, rng))
        except NoPosteriorPoints as reason:
            note = f"{pairing.target_name} could not be sampled ({reason}), so no shift is given."
    return replace(found, notes=(note,)) if note else found


def _some(bulk: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(bulk, _BULK_POINTS, replace=False)


def _of_gaps(
    comparison: DensityPair, bulk: np.ndarray, rng: np.random.Generator
) -> tuple[Sameness, bool]:
    """The relation, and whether the target has a density beyond the source's bounds."""
    pairing, search = comparison.pairing, GapSearch(comparison)
    if not search.tolerance < _COARSEST or np.isnan(search.gap):
        raise InputError(
            "the densities cannot be compared, as rounding swamps their difference, or the "
            "parameters of one do not determine those of the other; rescale the data, or check "
            "`mapping`"
        )
    near = _some(bulk, rng)
    U = np.vstack([near, tail_points(pairing.source, bulk, comparison.anchor, rng)])
    gaps = comparison(U)
    in_bulk = near[search.differs(gaps)[: len(near)]][:_EXAMPLES]
    examples = np.array([*in_bulk, *islice(search.confirmed(U, gaps), _EXAMPLES)])
    bounds = [*search.bounds_of_target(U, gaps), *search.bounds_of_source()]
    compared = np.isfinite(gaps.gap) & search.is_in_range(gaps)
    record = partial(Sameness, points=int(compared.sum()), tolerance=search.tolerance)
    where = f"{compared.sum()} points in the bulk and tails"

    if not len(examples) and not bounds:
        constant = search.gap if pairing.source_is_a else -search.gap
        rounding = comparison.constant_tolerance()
        if abs(constant) <= search.tolerance + min(rounding, _COARSEST):
            return record(relation="same", constant=0.0, message=f"They agree at {where}."), False
        message = (
            f"A's log density is B's {'plus' if constant > 0 else 'minus'} {abs(constant):.6g} at "
            f"{where}, so they have the same posterior and not the same evidence."
        )
        if abs(constant) <= rounding:
            message += " Rounding may explain a constant of this size, as in 32-bit data."
        return record(relation="constant", constant=constant, message=message), False

    in_a = partial(_in_a, pairing, comparison.anchor)
    varying = search.variables_at(examples) if len(examples) else set()
    sentences = [_of_bound(bound, in_a([bound.name])) for bound in bounds]
    if len(examples):
        seen = gaps.gap[: len(near)] if len(in_bulk) else [search.gap, *comparison(examples).gap]
        sentences.insert(0, _of_spread(np.array(seen), bool(len(in_bulk)), in_a(varying)))
    is_wider = any(bound.matters and bound.lacking == pairing.target_name for bound in bounds)
    names = in_a(varying | {bound.name for bound in bounds})
    return record(relation="different", variables=names, message=" ".join(sentences)), is_wider


def _with_a_closer_look(
    found: Sameness,
    comparison: DensityPair,
    bulk: np.ndarray,
    mapping: Mapping[str, str],
    rng: np.random.Generator,
) -> Sameness:
    """Densities that agree so far may still differ in a spike, or in what is derived from them."""
    pairing = comparison.pairing
    different = partial(replace, found, relation="different", constant=None)
    if spike := highest_spike(comparison, GapSearch(comparison), rng):
        names = _in_a(pairing, comparison.anchor, [spike.name])
        x = pairing.source.constrain(spike.point[None])[spike.name].ravel()
        where = f"{spike.name} = {x[0]:z.3g}" if np.ptp(x) == 0 else f"a value of {spike.name}"
        return different(
            variables=names,
            message=(
                f"The log densities differ by {spike.height:.2g} nats in a narrow region about "
                f"{where}, and agree on both sides of it."
            ),
            notes=("No shift is given, as a short run may miss so narrow a region.",),
        )
    if quantities := differing_quantities(pairing, bulk, mapping):
        agreement = "The parameters have the same posterior, but what is derived from them differs."
        sentences = islice(quantities.values(), _EXAMPLES)
        return different(variables=tuple(quantities), message=" ".join([agreement, *sentences]))
    return found


def _with_other_parameters(a: Density, b: Density, pairings: list[Pairing]) -> Sameness:
    """Spaces of different dimensions hold different models, whatever the names."""
    fewest = min((each.faults for each in pairings[::-1] if each.faults), key=len, default={})
    unmatched = [*fewest, *sorted(set(a.discrete) ^ set(b.discrete))]
    counts = [
        f"{d.size}" + (f" ({n} discrete)" if (n := d.discrete_columns.sum()) else "")
        for d in (a, b)
    ]
    names = tuple(dict.fromkeys(unmatched))
    return Sameness(
        relation="different",
        variables=names,
        message=f"A has {counts[0]} free dimensions and B has {counts[1]}."
        + (f" There is no counterpart of the same size for {', '.join(names)}." if names else ""),
    )


def _without_overlap(pairing: Pairing, bulk: np.ndarray) -> Sameness:
    values = pairing.values(bulk)
    back = pairing.target.constrain(pairing.target.unconstrain(values))
    excluded = [name for name, x in values.items() if not np.allclose(x, back[name])]
    return Sameness(
        relation="different",
        variables=tuple(excluded or values),
        message=(
            f"{pairing.target_name}'s density is 0 throughout the bulk of "
            f"{pairing.source_name}'s posterior."
        ),
    )


def _in_a(pairing: Pairing, u: np.ndarray, names: Iterable[str]) -> tuple[str, ...]:
    ordered = [each.name for each in pairing.source.parameters if each.name in names]
    return tuple(dict.fromkeys(own for name in ordered for own in pairing.in_a(name, u)))


def _of_spread(gaps: np.ndarray, is_in_bulk: bool, names: tuple[str, ...]) -> str:
    where = "in the bulk" if is_in_bulk else "in the tails, though they agree in the bulk"
    depends = f" The gap depends on {', '.join(names)}." if names else ""
    if not (spread := np.ptp(gaps[np.isfinite(gaps)])) > 1e-3 and np.isinf(gaps).any():
        return f"Only one of the densities is 0 at some points {where}.{depends}"
    return f"The gap between the log densities varies by {spread:.2g} nats {where}.{depends}"


def _of_bound(bound: Bound, names: tuple[str, ...]) -> str:
    other = "B" if bound.lacking == "A" else "A"
    lacks = f"{bound.lacking} lacks a bound that {other} has on {', '.join(names)}"
    if bound.matters:
        return f"{lacks}."
    return f"{lacks}. Its density is 0 beyond that bound, so a sampler will diverge there."
