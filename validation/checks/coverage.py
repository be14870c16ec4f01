"""What normal scores hide: a stretch that holds mass but no draw, and a single absurd draw."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.validation.checks.wording import percent
from bayestwin.validation.references.distribution import GivenDistribution

# Right draws leave a stretch that is so unlikely to be empty at one stage in 10,000.
_CHANCE = 1e-4
_SIDES = "the draws have", "the reference has"


@dataclass(frozen=True)
class Extreme:
    """The farthest draw of a parameter. Right draws hold one as far with at most `p_value`."""

    p_value: float
    where: str
    is_high: bool


@dataclass(frozen=True)
class Gap:
    """The widest stretch without a draw, and the reference's `mass` there.

    The draws are worth `ess` independent ones, and moved `moves` times.
    """

    name: str
    low: float
    high: float
    mass: float
    ess: float
    moves: float

    @property
    def sentence(self) -> str:
        return _empty(self.name, self.low, self.high, self.mass, *_SIDES)


def place(name: str, x: np.ndarray, index: int) -> str:
    chain, draw = np.unravel_index(index, x.shape)
    return f"{name} is {x.flat[index]:.6g} in chain {chain}, draw {draw} (counting from 0)"


def extreme_of(
    name: str, x: np.ndarray, z: np.ndarray, marginal: GivenDistribution, *, is_numerical: bool
) -> Extreme:
    """By a union bound over the draws, which holds whatever their autocorrelation."""
    index = int(np.abs(z).argmax())
    value, score = x.flat[index], z.flat[index]
    if abs(score) > 4 and not marginal.pmf:
        # A right draw may have underflowed onto an end of its support.
        inward = max(4 * np.spacing(abs(value)), np.finfo(float).tiny)
        # A numerical tail is an extrapolation, so the draw must be absurd at half its distance.
        inward = max(inward, abs(value - np.median(x)) / 2 * is_numerical)
        if is_numerical or abs(score) > 8:
            moved = np.array([value - np.sign(score) * inward])
            score = marginal.scores(moved, np.random.default_rng(0))[0]
    p_value = 2 * x.size * float(special.ndtr(-abs(score))) if np.ptp(x) else 1.0
    return Extreme(p_value, place(name, x, index), bool(score > 0))


def beyond_draws(name: str, x: np.ndarray, known: np.ndarray, size: float) -> Extreme:
    """`known` holds the least, the median and the greatest of the reference's `size` draws.

    Draws say nothing of the tail beyond them, so it may fall as slowly as 1/√x.
    """
    distance = (x - known[1]) / np.abs(known - known[1]).max()
    at = int(np.abs(distance).argmax())
    p_value = x.size / size / float(np.sqrt(abs(distance.flat[at]))) if np.ptp(x) else 1.0
    return Extreme(p_value, place(name, x, at), distance.flat[at] > 0)


def widest_gap(name: str, x: np.ndarray, z: np.ndarray, ess: float, size: float | None) -> Gap:
    """`size` is the number of independent draws that the reference is worth, if it is limited."""
    mass = np.diff(special.ndtr(np.sort(z, None)), prepend=0, append=1)
    at, ordered = int(mass.argmax()), np.sort(x, None)
    low, high = ordered[at - 1] if at else -np.inf, ordered[at] if at < x.size else np.inf
    moves = len(x) + np.count_nonzero(np.diff(x))
    sizes = (1 / (1 / each + 1 / (size or np.inf)) for each in (ess, moves))
    return Gap(name, low, high, float(mass[at]), *sizes)


def unshared(
    name: str, draws: tuple[np.ndarray, np.ndarray], ess: tuple[float, float], parameters: int
) -> str | None:
    """A stretch that ours or the reference's draws leave empty, and the others fill.

    k of m draws in a row, with none of n others among them, have a chance of (1 + n/m)⁻ᵏ.
    """
    for one, other in ((0, 1), (1, 0)):
        edges, ordered = np.r_[-np.inf, np.unique(draws[one]), np.inf], np.sort(draws[other], None)
        inside = ordered.searchsorted(edges[1:]) - ordered.searchsorted(edges[:-1], "right")
        mass, n, m = inside / len(ordered), ess[one], ess[other]
        if mass.max() * m * np.log1p(n / m) > n * largest_empty_mass(n, parameters):
            low, high = edges[mass.argmax() :][:2]
            return _empty(name, low, high, mass.max(), _SIDES[one], _SIDES[other])
    return None


def largest_empty_mass(ess: float, parameters: int, chance: float = _CHANCE) -> float:
    """Of n stretches between n draws, one holds a mass of t/n with a chance of about n·e⁻ᵗ."""
    return float(np.log(ess * parameters / chance) / ess)


def _empty(name: str, low: float, high: float, mass: float, lacks: str, has: str) -> str:
    where = f"between {low:.4g} and {high:.4g}"
    if not np.isfinite(high - low):
        where = f"above {low:.4g}" if np.isfinite(low) else f"below {high:.4g}"
    return f"{name}: {lacks} nothing {where}, where {has} {percent(mass)} of the mass"
