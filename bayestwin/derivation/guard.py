"""The checks that each rule must pass, at draws of the posterior, before it is called exact."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Proposal, Rule, rules_of
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted

# How far out the identity is tried, as multiples of a draw's distance from the centre.
_FAR = np.array([4.0, 16.0, 64.0])
# The points of φ, and the draws at each, for a structure that is proved and for one that is only
# conjectured. 4,096 draws show a fault in a thousandth of the posterior 98 times in 100.
_PROVED, _CONJECTURED = (64, 2), (256, 16)
# In nats in the bulk. Further out, rounding grows with the square of the distance.
_MOST_GAP = 1e-3
# A conjectured conditional is a proposal. The sd of its weights bounds their effect on a mean, in
# sds. No one log weight may be ten times that, except where φ has little mass.
_MOST_SPREAD, _MOST_LOG_WEIGHT = 0.007, 0.07
# Slopes give the height of a steep wall only roughly, which is of no account so many nats down.
_DEEP = 30.0
# A proved rule's points take at most this work, but there are at least so many.
_GUARD_WORK, _LEAST_POINTS = 2e8, 12


@dataclass(frozen=True)
class Guarded:
    """What the rules add to the log evidence, and to its error and that of a probability.

    Where a structure was conjectured, its weights had the `effective_size`.
    """

    log_weight: float = 0.0
    nats: float = 0.0
    probability: float = 0.0
    effective_size: float | None = None


def points_to_guard(remainder: Remainder) -> int:
    if isinstance(remainder, Proposal):
        return _PROVED[0] // 2
    if not remainder.structure().proved and rules_of(remainder):
        return _CONJECTURED[0]
    return int(np.clip(_GUARD_WORK / (remainder.work + 1), _LEAST_POINTS, _PROVED[0]))


def guarded(
    remainder: Remainder, draws: Weighted, nats: float, rng: np.random.Generator
) -> Guarded:
    """Refine each rule to `nats` at these draws of the remainder, and weigh its conditional."""
    errors, probability, corrections, total, sizes = [], 0.0, 0.0, 0.0, []
    points, is_proved = draws.rows, remainder.structure().proved
    slack = np.maximum(1 / (len(points) * draws.weights), 1) ** 0.5
    for rule in reversed(rules_of(remainder)):
        refined = rule.refine(draws.at(points).only(slice(_PROVED[0])), nats, rng)
        if isinstance(rule, Proposal):
            x = [rule.weighted_draws(points[rows], 1, rng)[0] for rows in rule.batches(len(points))]
            errors, points = [refined.nats], rule.completed(points, np.concatenate(x))
            continue
        found = [_weighed(rule, points[at], slack[at], rng) for at in rule.batches(len(points))]
        gaps, rounding, points = map(np.concatenate, zip(*found, strict=True))
        mean = draws.weights @ np.expm1(gaps).mean(axis=1)
        spread = float(np.sqrt(draws.weights @ np.square(np.expm1(gaps) - mean).mean(axis=1)))
        if not spread <= _MOST_SPREAD:
            raise NotDerivable(
                f"the derived conditional density differs from the model's own by {spread:.1%} in "
                f"the bulk, and the limit is {_MOST_SPREAD:.1%}"
            )
        errors += [refined.nats, rounding.mean(), spread / np.sqrt(len(gaps))]
        probability += refined.probability + spread / 2
        corrections, total = corrections + refined.log_weight, total + float(np.log1p(mean))
        sizes.append(gaps.size / (1 + spread**2))
    height, rounding = Remainder.at(remainder, points)
    errors += [rounding.mean(), np.finfo(float).eps * remainder.work**0.5 * np.abs(height).mean()]
    size = None if is_proved else min(sizes, default=None)
    return Guarded(
        total + corrections, float(np.linalg.norm([*errors, total / 2])), probability, size
    )


def _weighed(
    rule: Rule, points: np.ndarray, slack: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """log p(x, φ, D) − log p(x | φ, D) must not depend on x. The base gives the first.

    Returns its gaps in the bulk, the rule's rounding, and the points with a draw of x.
    """
    is_proved = rule.structure().proved
    bulk = (_PROVED if is_proved else _CONJECTURED)[1]
    stretches = np.r_[np.ones(bulk), _FAR]
    conditional = rule.given(points)
    scores = rng.standard_normal((len(points), len(stretches), len(rule.removed)))
    x, derived = conditional.probes(scores * stretches[:, None])
    both = rule.completed(points, np.concatenate([conditional.centre[:, None], x], axis=1))
    heights = rule.base.log_density(both[:, rule.base.columns]).reshape(len(points), -1)
    own = heights[:, 1:] - heights[:, :1]
    # Far enough out a density underflows, in one way of computing it sooner than in another.
    is_lost = (stretches > 1) & (np.minimum(own, derived) == -np.inf)
    gaps = np.where(is_lost & (np.maximum(own, derived) < -700), 0, own - derived)
    most = _MOST_GAP if is_proved else _MOST_LOG_WEIGHT
    allowed = most * (stretches**2 + np.nan_to_num(1e-6 * np.abs(derived), posinf=0))
    if not is_proved:
        # Far out, less mass than was derived does no harm. A grid has had its own far check.
        is_harmless = (gaps < 0) | ((own < -_DEEP) & (not rule.is_closed_form))
        gaps, allowed = np.where(is_harmless & (stretches > 1), 0, gaps), allowed * slack[:, None]
    if not (is_close := np.abs(gaps) <= allowed).all():
        stretch = stretches[is_close.all(axis=0).argmin()]
        where = "in the bulk" if stretch == 1 else f"{stretch:g} times as far out as a draw"
        raise NotDerivable(
            f"the derived conditional density differs from the model's own {where}, by more than "
            f"{most * stretch**2:g} nats. If rounding is the cause, centre and scale the data"
        )
    return gaps[:, :bulk], conditional.rounding, rule.completed(points, x[:, :1])
