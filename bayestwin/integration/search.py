"""Where a density has its mass: Newton climbs from scattered starts, until the modes repeat."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.errors import QuadratureError
from bayestwin.integration.mixture import NodeMixture
from bayestwin.integration.newton import Modes, climb, on_grid, triangular
from bayestwin.integration.nodes import LogDensity

# The search goes on until the modes that matter have been reached this often on average. A mode
# that is as easy to reach as the one found is then missed in 1 search of 2,000, and less often
# where there are more.
ARRIVALS, _LEAST_ARRIVALS = 12, 3
# A search that has found one mode, and no sign of another, ends after so many climbs.
_PLAIN_CLIMBS = 3 * ARRIVALS
# A mode with less of the mass cannot move a result, and a new one with less ends a long search.
_NEGLIGIBLE, _NEW_MASS = 1e-5, 1e-3
# Enough to widen the first scale 10¹⁰ times and then cross 100 nats of an exponential wall.
_ITERATIONS = 80
# After a head start, and with the scale of a summit, a climb that needs more is only crawling.
_LATER_ITERATIONS = 25
# Two summits are one mode if the line between them never falls this many nats below the lower.
_VALLEY, _PATH, _NEIGHBOURS = 2.0, np.linspace(0, 1, 14)[1:-1], 3
# A climb that has not settled is of no concern if it stays this many nats below the highest mode.
_FAR_BELOW = 30.0
# So many starts go first for lying apart, among those within so many nats of the highest.
_OUTLYING, _HIGH = 8, 20.0
# The next are each the highest of so many, as a climb from far out costs ten times as much.
_LOT = 8
# More starts are drawn at most so many times.
_MOST_DRAWINGS = 16
# A deep start comes at most a thousand times nearer.
_HALVINGS = 10
# Distances along a line, as multiples of the starts' spread, at which its width is measured.
_LADDER = 2.0 ** np.arange(-40, 12)


@dataclass(frozen=True)
class HeadStart:
    """A cheap way `uphill`, for starts that lie over `depth` nats under the best summit.

    Others do not take it, as it may lead away from the mode that is nearest to them.
    """

    uphill: Callable[[np.ndarray], np.ndarray]
    depth: float


class Search:
    """It begins with a climb from the highest of the `starts`.

    Summits that no valley separates, as along a ridge, count as one mode. `ends` holds where each
    wave of climbs ended. A later start that lies over `deepest` nats under the best summit is
    moved towards the middle of the starts, as a climb up an exponential wall is slow. To move it
    towards that summit would hide the other modes.
    """

    def __init__(
        self,
        density: LogDensity,
        starts: np.ndarray,
        deepest: float = np.inf,
        head_start: HeadStart | None = None,
    ) -> None:
        self._head_start = head_start
        self._density, self._size, self._deepest = density, starts.shape[1], deepest
        self._starts = _in_order(starts, density(starts))
        self._spread = _spread_of(self._starts)
        self._centres, self._roots = np.empty((0, self._size)), np.empty((0, *[self._size] * 2))
        self._heights, self._modes = np.empty(0), np.empty(0, int)
        self._arrivals: list[int] = []
        self.ends: list[Modes] = []
        self.climbs = 0
        self._wave(1)

    @property
    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the root of the summit with the most mass."""
        at = self._shares().argmax()
        return self._centres[at], self._roots[at]

    @property
    def modes(self) -> int:
        """How many matter."""
        return len(self._reached())

    def summits(self) -> NodeMixture:
        everything = NodeMixture(self._centres, self._roots, self._shares())
        return everything.only(everything.share > _NEGLIGIBLE**2).distinct()

    def exhaust(
        self,
        least: int,
        most: int,
        rough: Sequence[int] = (),
        more_starts: Callable[[], np.ndarray] | None = None,
    ) -> None:
        """Climb in waves, from `least` to `most` times in all, until there is a reason to stop.

        The density has many local maxima along the `rough` axes. One such axis has been scanned,
        and is held at its best value. With more, only modes that repeat are a reason to stop.
        """
        is_new, drawings, held = True, _MOST_DRAWINGS, self.best[0][list(rough)]
        while True:
            reached = self._reached()
            missing = max(ARRIVALS * len(reached) - reached.sum(), least - self.climbs)
            if missing <= 0 and reached.min() >= _LEAST_ARRIVALS:
                return
            # Climbs that get nowhere are no sign of another mode.
            is_plain = len(reached) == 1 and not rough and reached[0] >= _LEAST_ARRIVALS
            if is_plain and self.climbs >= max(least, _PLAIN_CLIMBS):
                return
            wanted = min(self.climbs + max(missing, self.climbs // 2), most)
            # Where most starts are impossible, they may run out while new modes still turn up.
            while more_starts and is_new and drawings and len(self._starts) < wanted:
                more, drawings = more_starts(), drawings - 1
                self._starts = np.r_[self._starts, more[np.isfinite(self._density(more))]]
            if (count := min(wanted, len(self._starts)) - self.climbs) <= 0:
                break
            if len(rough) == 1:
                self._starts[:, rough] = held
            known = len(self._modes)
            self._wave(count)
            is_new = self._shares()[self._modes >= known].sum() > _NEW_MASS
        if (is_new and self.climbs > 1) or len(rough) > 1:
            raise QuadratureError(
                f"it has too many modes: {self.climbs:,} searches found {self.modes}, and were "
                "still finding more"
            )

    def climb_from(self, points: np.ndarray, root: np.ndarray | None = None) -> None:
        if root is None:
            root = self.best[1] if len(self._heights) else np.diag(self._spread / 20)
        floor = self._heights.max(initial=-np.inf) - _FAR_BELOW - self._size
        iterations = _LATER_ITERATIONS if self._head_start and len(self._heights) else _ITERATIONS
        found = climb(self._on_grid, points[:, None], root, iterations, self._is_near, floor=floor)
        self.ends.append(found)
        for at in np.argsort(-found.height[:, 0]):
            self._add(*(each[at, 0] for each in vars(found).values()))

    def _wave(self, count: int) -> None:
        starts = self._with_head_start(self._starts[self.climbs : self.climbs + count].copy())
        if len(self._heights) and self._deepest < np.inf:
            rows, middle = np.arange(len(starts)), np.median(self._starts, axis=0)
            usual = self._heights.max() - np.fmax(self._density(middle[None])[0], -np.inf)
            lowest = self._heights.max() - max(self._deepest, 100 * usual)
            for _ in range(_HALVINGS):
                if not len(rows := rows[~(self._density(starts[rows]) > lowest)]):
                    break
                starts[rows] = (starts[rows] + middle) / 2
        self.climb_from(starts)
        self.climbs += int(count)

    def _with_head_start(self, starts: np.ndarray) -> np.ndarray:
        if not (head_start := self._head_start):
            return starts
        heights = np.fmax(self._density(starts), -np.inf)
        best = self._heights.max() if len(self._heights) else np.inf
        if len(rows := np.flatnonzero(heights < best - head_start.depth)):
            ahead = head_start.uphill(starts[rows])
            is_higher = self._density(ahead) > heights[rows] + head_start.depth / 10
            starts[rows[is_higher]] = ahead[is_higher]
        return starts

    def _on_grid(self, rows: np.ndarray, *grid: np.ndarray) -> np.ndarray:
        x = on_grid(*grid)
        return np.fmax(self._density(x.reshape(-1, self._size)), -np.inf).reshape(x.shape[:-1])

    def _is_near(self, x: np.ndarray) -> np.ndarray:
        """For rows (row, 1, axis): whether a summit lies within one sd for each dimension."""
        return (self._distances(x[:, 0]).min(axis=0, initial=np.inf) < self._size)[:, None]

    def _add(self, centre: np.ndarray, root: np.ndarray, height: float, is_settled: bool) -> None:
        distances = self._distances(centre[None])[:, 0]
        if distances.min(initial=np.inf) < self._size:
            self._arrivals.append(self._modes[distances.argmin()])
            return
        lowest = -np.inf if is_settled else self._heights.max(initial=-np.inf) - _FAR_BELOW
        if not height > lowest - self._size:
            return
        joined = self._joined_to(centre, height, np.argsort(distances)[:_NEIGHBOURS])
        if not is_settled:
            centre, root = self._measured(centre, root, height)
        mode = len(self._modes) if joined is None else self._modes[joined]
        self._centres, self._roots = np.r_[self._centres, [centre]], np.r_[self._roots, [root]]
        self._heights, self._modes = np.r_[self._heights, height], np.r_[self._modes, mode]
        self._arrivals.append(mode)

    def _measured(
        self, centre: np.ndarray, root: np.ndarray, height: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """At a wall, a kink or a plateau, the widths are where the density has fallen one nat."""
        axes = self._spread * np.linalg.svd(np.nan_to_num(root / self._spread[:, None]))[0].T
        lines = centre + np.multiply.outer([_LADDER, -_LADDER], axes)
        found = self._density(lines.reshape(-1, self._size)).reshape(lines.shape[:-1])
        steps = np.logical_and.accumulate(found > height - 1, axis=1).sum(axis=1)
        up, down = _LADDER[np.maximum(steps - 1, 0)]
        shift = (up - down) / 4 @ axes
        is_inside = self._density((centre + shift)[None])[0] > height - _VALLEY
        return centre + shift * is_inside, triangular(axes.T * (up + down) / 2)

    def _reached(self) -> np.ndarray:
        """How many climbs reached each mode that matters."""
        shares = np.bincount(self._modes, self._shares())
        return np.bincount(self._arrivals, minlength=len(shares))[shares > _NEGLIGIBLE]

    def _joined_to(self, centre: np.ndarray, height: float, others: np.ndarray) -> int | None:
        paths = centre + _PATH[:, None, None] * (self._centres[others] - centre)
        if not paths.size:
            return None
        lowest = self._density(paths.reshape(-1, self._size)).reshape(len(_PATH), -1).min(axis=0)
        joined = others[lowest > np.minimum(height, self._heights[others]) - _VALLEY]
        return int(joined[0]) if len(joined) else None

    def _shares(self) -> np.ndarray:
        log_volumes = np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)
        return special.softmax(self._heights + log_volumes)

    def _distances(self, x: np.ndarray) -> np.ndarray:
        if not len(self._heights):
            return np.empty((0, len(x)))
        return NodeMixture(self._centres, self._roots, self._heights).distances(x)


def _in_order(starts: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Those of positive density: the highest, high ones that lie apart, the best of some lots, all.

    A mode with little prior mass holds few of the starts, and a short search must not pass them by.
    """
    if not (is_usable := np.isfinite(heights)).any():
        raise QuadratureError("the density is zero or not a number at every starting point")
    starts, heights = starts[is_usable], heights[is_usable]
    first, high = [int(heights.argmax())], np.flatnonzero(heights >= heights.max() - _HIGH)
    scaled, apart = starts / _spread_of(starts[high]), np.full(len(high), np.inf)
    for _ in range(min(_OUTLYING, len(high) - 1)):
        apart = np.fmin(apart, np.linalg.norm(scaled[high] - scaled[first[-1]], axis=1))
        first.append(int(high[apart.argmax()]))
    rest = np.setdiff1d(np.arange(len(starts)), first)
    lots = np.array_split(rest[: _LOT * ARRIVALS], ARRIVALS)
    first += [lot[heights[lot].argmax()] for lot in lots if len(lot)]
    return starts[np.r_[first, np.setdiff1d(rest, first)]]


def _spread_of(points: np.ndarray) -> np.ndarray:
    spread = np.ptp(np.quantile(points, [0.25, 0.75], axis=0), axis=0)
    return np.where(spread > 0, spread, 1.0)
