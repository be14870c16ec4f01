"""Modes that the model's form or a slice shows, and that no particle has visited."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.starts import scattered
from bayestwin.derivation.scores import column_names
from bayestwin.derivation.slices import peaks_along
from bayestwin.errors import NotDerivable
from bayestwin.results.evidence import Reason

# A peak matters if its height is within so many nats of the particles' median, which already lies
# about half a nat for each dimension under their own peak.
_NEGLIGIBLE = 5.0
# It has been visited if the way to one of so many particles never falls so many nats under both.
_NEAREST, _VALLEY, _PATH = 4, 4.0, np.linspace(0, 1, 33)


def of_missed_modes(
    density: Density, particles: np.ndarray, rng: np.random.Generator
) -> Iterator[Reason]:
    """Tempering sees only the modes that draw some particles on their way from the prior."""
    particles = rng.permutation(particles)[:2000]
    with np.errstate(all="ignore"):
        heights = density.log_density(particles)
        best, spread = particles[heights.argmax()], particles.std(axis=0) + 1e-300
        starts = scattered(density, 256, rng)
        try:
            peaks = peaks_along(density, best, spread, starts)
        except NotDerivable as unresolved:
            yield Reason.of("rough_density", cause=str(unresolved))
            return
        peaks = np.r_[peaks, density.other_starts()]
        own = density.log_density(peaks) if len(peaks) else np.empty(0)
        for at in np.argsort(-own):
            if not own[at] > np.median(heights) - _NEGLIGIBLE:
                return
            gaps = (peaks[at] - particles) / spread
            near = np.argsort(np.linalg.norm(gaps, axis=1))[:_NEAREST]
            ways = peaks[at] + _PATH[:, None, None] * (particles[near] - peaks[at])
            along = density.log_density(ways.reshape(-1, density.size)).reshape(len(_PATH), -1)
            if (along.min(axis=0) < along[[0, -1]].min(axis=0) - _VALLEY).all():
                name = column_names(density)[np.abs(gaps[near[0]]).argmax()]
                yield Reason.of("missed_mode", name=name, rise=own[at] - heights.max())
                return
