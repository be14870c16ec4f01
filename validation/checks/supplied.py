"""What only supplied draws are asked: whether their own numbers are right.

A test of a sampler needs an effective size of 400 to reject. But whoever holds the draws will use
their estimates, so these fail when they are off, whether by bias or by chance.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayestwin.density.matching import by_variable
from bayestwin.results.records import Check
from bayestwin.validation.checks import coverage, wording
from bayestwin.validation.checks.diagnostics import diverges_often
from bayestwin.validation.checks.measurements import Column
from bayestwin.validation.checks.stages import MIN_ESS, Assessment
from bayestwin.validation.checks.statistics import CheckStatistic

# The shares of the level that go to an empty stretch, and to an error beyond the tolerance.
_GAP_SHARE, _LARGEST_SHARE = 0.02, 0.2
RESERVED = _GAP_SHARE + _LARGEST_SHARE
# Without 3% of one tail, the end of a normal's 95% interval moves by 0.35 sds. So a stretch
# without draws is an error beyond the tolerance if it holds this share of it.
_MISSING_PER_TOLERANCE = 0.1
# An error is put down to chance if right draws would show one as large this often.
_BY_CHANCE = 0.01
# One of four chains that never meets the others gives an R-hat just above this.
_APART = 1.5
# In a funnel, the spread of the effects has at least this correlation with their sd. It is
# near 0.9 for the eight schools.
_FUNNEL = 0.5
# An sd has a neck if the ends of its 95% interval are at least in this ratio.
_NEAR_ZERO = 0.2
# A reference that is itself an estimate may be off by this many of its standard errors.
_REFERENCE_ERRORS = 3


def with_own_errors(
    found: Assessment, columns: Sequence[Column], draws: np.ndarray, diagnostics: Check
) -> Assessment:
    """Fails draws that are plainly off, and says of any failure whether more draws would mend it.

    From an effective size of 400 up, right draws fail here with `RESERVED` times the level.
    """
    tolerance, ess, level = found.tolerances["mean"], diagnostics.ess or 0.0, found.rule.level
    own = [s for column in columns for s in column.stated]
    off = [s for s in own if _is_off(s, found.tolerances[s.kind])]
    if ess >= MIN_ESS or found.rejected:
        off = [s for s in off if _p_value(s) < _BY_CHANCE]
    if ess >= MIN_ESS and not found.rejected:
        chance = _chance_of_the_largest(columns, {s.parameter for s in off}, found.tolerances)
        off = off if chance < _LARGEST_SHARE * level else []
    gaps = [c.gap for c in columns if c.gap and c.gap.mass > _MISSING_PER_TOLERANCE * tolerance]
    gaps = [
        g for g in gaps if _is_beyond_chance(g, len(columns), _GAP_SHARE * level, ess < MIN_ESS)
    ]
    if not (off or gaps or found.rejected):
        return found
    gap = max(gaps, key=lambda each: each.mass, default=None)
    effects = _funnel(gap, columns, draws) if gap and diagnostics.verdict != "pass" else None
    # Draws that are shifted or narrow leave a stretch empty too, and that adds nothing.
    findings = [gap.sentence] if gap and (effects or not (off or found.rejected)) else []
    if off and not any(s.kind in ("mean", "scale") and not s.conditional for s in found.rejected):
        worst_first = sorted(off, key=lambda s: -abs(s.error) / found.tolerances[s.kind])
        findings.append(wording.listed([wording.own_error(s) for s in worst_first], "; "))
    is_noise = ess < MIN_ESS and not found.rejected
    is_noise &= not (gap and _is_beyond_chance(gap, len(columns), _BY_CHANCE))
    is_noise &= all(_p_value(s) * len(own) > _BY_CHANCE for s in off)
    chains, length = draws.shape[:2]
    if gap and effects:
        outlook = (
            f"The draws miss the neck of the funnel, where {gap.name} is small. More draws would "
            f"not mend this: write {effects} in non-centred form"
        )
    elif diverges_often(diagnostics.divergences, chains * length, tolerance):
        outlook = "More draws are unlikely to mend this while the sampler diverges"
    elif not is_noise:
        outlook = "This is more than Monte Carlo error, so more draws would not mend it"
    elif (diagnostics.rhat or np.inf) > _APART and chains * length > MIN_ESS:
        outlook = "The chains are stuck or have not met, so more draws are unlikely to mend this"
    else:
        needed = wording.round_up(length * 2 * MIN_ESS / max(ess, 1.0))
        outlook = (
            f"At an effective size of {ess:,.0f} this may be Monte Carlo error, so more draws "
            f"would probably mend it: try {chains} × {max(needed, 2 * length):,}"
        )
    return replace(
        found,
        impossible="; ".join(findings) or None,
        outlook=outlook,
        flagged=frozenset([*(s.parameter for s in off), *(each.name for each in gaps)]),
    )


def _chance_of_the_largest(
    columns: Sequence[Column], suspects: set[str], tolerances: Mapping[str, float]
) -> float:
    """That right draws show, in any parameter, an error as large as the suspects' largest.

    Only the slowest parameters add to this sum, so it is far below a Bonferroni bound over all.
    """
    scores = [s for column in columns for s in column.scores]
    sizes = (
        (abs(s.error) - s.reference_error) / tolerances[s.kind]
        for s in scores
        if s.parameter in suspects
    )
    if (largest := max(sizes, default=0.0)) <= 0:
        return 1.0
    return sum(_p_value(replace(s, error=largest * tolerances[s.kind])) for s in scores)


def _is_off(error: CheckStatistic, tolerance: float) -> bool:
    share = 1 - error.ess / (error.own_ess or error.ess)
    doubt = error.reference_error + _REFERENCE_ERRORS * error.se * np.sqrt(max(share, 0.0))
    return bool(abs(error.error) - doubt > tolerance)


def _p_value(error: CheckStatistic) -> float:
    return replace(error, deviate=error.error / max(error.se, 1e-300)).p_value


def _is_beyond_chance(
    gap: coverage.Gap, parameters: int, chance: float, by_moves: bool = False
) -> bool:
    """`by_moves` asks only whether so few distinct draws could have filled the stretch."""
    size = gap.moves if by_moves else gap.ess
    return gap.mass > coverage.largest_empty_mass(size, parameters, chance)


def _funnel(gap: coverage.Gap, columns: Sequence[Column], draws: np.ndarray) -> str | None:
    """The vector whose elements close in on one another as the parameter nears zero, if any."""
    position = {column.result.name: at for at, column in enumerate(columns)}
    exact = columns[position[gap.name]].result
    nears_zero = 0 < (exact.reference_lower or 0) < _NEAR_ZERO * (exact.reference_upper or 0)
    # One chain may be stuck deep in the neck, so the stretch need not reach zero.
    if not (nears_zero and gap.high < (exact.reference_mean or 0)):
        return None
    sd = np.log(draws[..., position[gap.name]].ravel())
    follows = {}
    for name, elements in by_variable(position).items():
        if len(elements) > 2 and gap.name not in elements:
            effects = draws[..., [position[each] for each in elements]]
            # The steps of a random walk shrink too, though its elements stay apart.
            spread = np.log(np.diff(effects).std(axis=-1)).ravel()
            follows[name] = np.nan_to_num(np.corrcoef(sd, spread)[0, 1])
    closest = max(follows, key=follows.__getitem__, default=None)
    return closest if closest and follows[closest] > _FUNNEL else None
