"""Whether a model still gives what it gave: two derivations, compared within their errors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import floor, hypot, log10, prod
from typing import NamedTuple

from scipy import special

from bayestwin.results.derivation import DerivationResult
from bayestwin.results.fit import ParameterSummary
from bayestwin.words import count, listing

# The chance that the errors of two derivations of one model make any figure seem to have moved.
_FALSE_ALARM = 1e-4
# Allowed beyond the measured errors: twice the sds, and once the nats, that `derive` aims at.
_SDS, _NATS = 0.01, 0.002
# The share of a figure's size within which it may differ by rounding alone.
_ROUNDING = 1e-9
# A message lists so many elements.
_LISTED = 10
_FIGURES = {"mean": "mean", "sd": "sd", "lower": "lower end", "upper": "upper end"}


class _Move(NamedTuple):
    """`times` is the move as a multiple of what the errors allow."""

    times: float
    text: str


def snapshot_of(result: DerivationResult) -> DerivationResult:
    """Only the figures, to a thousandth of an sd, so that the file is small and its diffs are."""

    def rounded(figures: ParameterSummary) -> ParameterSummary:
        if not (spread := _spread(figures)):
            return figures
        places = 3 - floor(log10(spread))
        return ParameterSummary(**{k: x and round(x, places) for k, x in vars(figures).items()})

    return replace(
        result,
        name="",
        log_evidence=result.log_evidence and round(result.log_evidence, 5),
        se=result.se and _two_digits(result.se),
        posterior={name: rounded(figures) for name, figures in result.posterior.items()},
        mean_error=_two_digits(result.mean_error),
        cdf_error=_two_digits(result.cdf_error),
        effective_size=result.effective_size and float(round(result.effective_size)),
        steps=(),
        notes=(),
    )


def variables_of(result: DerivationResult) -> dict[str, list[str]]:
    """The elements of each variable that has figures. A variable's own name may hold a bracket."""
    names = sorted(result.shapes, key=len, reverse=True)
    found: dict[str, list[str]] = {}
    for element in result.posterior:
        name = next((n for n in names if element == n or element.startswith(f"{n}[")), element)
        found.setdefault(name, []).append(element)
    return found


def changes(old: DerivationResult, new: DerivationResult) -> list[str]:
    """A line for each change, the largest first. What only the new one has is no change."""
    shared = [name for name in old.posterior if name in new.posterior]
    level = _FALSE_ALARM / (len(_FIGURES) * len(shared) + 1)

    def margin(first: float, second: float) -> float:
        """Student's, with Welch's degrees of freedom, as few replicates measured each error."""
        if not (joint := hypot(first, second)):
            return 0.0
        pairs = (first, old.replicates), (second, new.replicates)
        freedom = 1 / sum((se / joint) ** 4 / max(replicates - 1, 1) for se, replicates in pairs)
        return float(-special.stdtrit(freedom, level / 2) * joint)

    def moves(name: str) -> Iterator[_Move]:
        before, now = old.posterior[name], new.posterior[name]
        spread = _spread(before) or _spread(now)
        for key, word in _FIGURES.items():
            a, b = getattr(before, key), getattr(now, key)
            errors = getattr(old.errors[name], key), getattr(new.errors[name], key)
            # A moment may not exist, and an end at an atom jumps however small the error is.
            if None in (a, b, *errors):
                continue
            allowed = margin(*errors) + _SDS * spread + _ROUNDING * (abs(a) + abs(b))
            if abs(b - a) > allowed:
                size = f", by {abs(b - a) / spread:.2g} sd" if spread else ""
                yield _Move(abs(b - a) / allowed, f"{name}: the {word} {_went(a, b)}{size}")

    moved = sorted(filter(None, (max(moves(name), default=None) for name in shared)), reverse=True)
    lines = [*_of_names(old, new), *(move.text for move in moved[:_LISTED])]
    if moved[_LISTED:]:
        lines.append(
            f"and {count(len(moved) - _LISTED, 'more element')}, of {len(shared):,} in all"
        )
    a, b = old.log_evidence, new.log_evidence
    if a is None or b is None:
        if a is not b:
            lines.append(f"the model {'now has an' if a is None else 'no longer has an'} evidence")
    elif abs(b - a) > margin(old.se or 0.0, new.se or 0.0) + _NATS:
        lines.append(f"the log evidence {_went(a, b)}, by {abs(b - a):,.3f} nats")
    if lines and old.n != new.n:
        lines.append(f"the number of observed values went from {old.n:,} to {new.n:,}")
    return lines


def _of_names(old: DerivationResult, new: DerivationResult) -> Iterator[str]:
    before, now = variables_of(old), variables_of(new)
    gone = [name for name in before if name not in new.shapes]
    # A reparameterisation drops the z of theta = mu + tau * z, and theta takes its place.
    dropped = [name for name in gone if name in old.free_parameters]
    freed = [n for n in new.free_parameters if n in before and n not in old.free_parameters]
    if _size(dropped, old) <= _size(freed, new):
        gone = [name for name in gone if name not in dropped]
    yield from (f"{name} is no longer in the model" for name in gone)
    for name in (name for name in before if name in now):
        for verb, ours, theirs in (("lost", before, new), ("gained", now, old)):
            if own := [element for element in ours[name] if element not in theirs.posterior]:
                more = [f"{len(own) - 3:,} more"] * (len(own) > 3)
                yield f"{name} has {verb} {listing([*own[:3], *more])}"


def _size(names: Iterable[str], result: DerivationResult) -> int:
    return sum(prod(result.shapes.get(name, ())) for name in names)


def _spread(figures: ParameterSummary) -> float:
    return ((figures.upper or 0) - (figures.lower or 0)) / 4 if figures.sd is None else figures.sd


def _went(a: float, b: float) -> str:
    """With two digits of the difference, and at least three of each figure."""
    digits = max(floor(log10(max(abs(a), abs(b)) / abs(b - a))) + 3, 3)
    return f"went from {a:.{digits}g} to {b:.{digits}g}"


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")
