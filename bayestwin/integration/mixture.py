"""A quadrature rule shaped like the density: Sobol' points mapped through a fitted mixture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

_LOG_2PI = np.log(2 * np.pi)
# Each component lays its points in three shells: a normal, one twice as wide, and a Cauchy. The
# outer two bound the weights under any tails, for 16% of the points.
_SHELLS = np.array([16, 2, 1]) / 19
_WIDER = 2.0
# SciPy's default for Sobol' points.
_BITS = 30
# So many points and their distances fit in the processor's cache.
_BLOCK = 2**13
# Components are fitted as Student-t's, which outlying points do not drag away, and then widened.
_FIT_DF, _WIDENING = 12.0, 1.1


@dataclass(frozen=True, eq=False)
class NodeMixture:
    """Component k lies about `centre[k] + root[k] @ N(0, I)`; each root is lower triangular."""

    centre: np.ndarray
    root: np.ndarray
    share: np.ndarray

    def __len__(self) -> int:
        return len(self.share)

    @property
    def resolution(self) -> np.ndarray:
        """Each component's thinnest width, relative to the size of its coordinates."""
        magnitude = np.abs(self.centre) + np.linalg.norm(self.root, axis=2)
        return (np.diagonal(self.root, axis1=1, axis2=2) / magnitude).min(axis=1)

    def evened(self) -> NodeMixture:
        """Small components get more than their share of the nodes, as they hold the tails."""
        roots = np.sqrt(self.share)
        return NodeMixture(self.centre, self.root, (self.share + roots / roots.sum()) / 2)

    def only(self, which: np.ndarray | list[int]) -> NodeMixture:
        share = self.share[which]
        return NodeMixture(self.centre[which], self.root[which], share / share.sum())

    def joined(self, other: NodeMixture, share: float) -> NodeMixture:
        return NodeMixture(
            np.concatenate([self.centre, other.centre]),
            np.concatenate([self.root, other.root]),
            np.r_[self.share * (1 - share), other.share * share],
        )

    def counts(self, points: int) -> np.ndarray:
        """About so many points, by component and shell, in the powers of two that Sobol' needs."""
        wanted = np.maximum(points * self.share[:, None] * _SHELLS, 1)
        return 2 ** np.round(np.log2(wanted))

    def nodes(self, counts: np.ndarray, seed: int, rounds: range) -> np.ndarray:
        """Some rounds of one scrambling, as (round, node, axis). Each round lays `counts` points.

        The first 2ᵏ rounds of a seed are a rule of their own, so a rule can grow.
        """
        from scipy.stats import qmc

        size, rng = self.centre.shape[1], np.random.default_rng(seed)
        sobol = qmc.Sobol(size + 1, bits=_BITS, rng=rng).random(int(counts.max()) * rounds.stop)
        digits = (sobol * 2**_BITS).astype(np.uint32)
        pieces = []
        for (k, shell), count in np.ndenumerate(counts.astype(int)):
            shift = rng.integers(2**_BITS, size=size + 1, dtype=np.uint32)
            shifted = digits[count * rounds.start : count * rounds.stop] ^ shift
            # At its own place in the last digit, so that no two replicates share a value.
            uniforms = (shifted + rng.uniform(0.01, 0.99)) / 2**_BITS
            placed = self._placed(k, shell, special.ndtri(uniforms))
            pieces.append(placed.reshape(len(rounds), count, size))
        return np.concatenate(pieces, axis=1)

    def draw(self, counts: np.ndarray, points: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points with the density of the nodes."""
        drawn = rng.multinomial(points, counts.ravel() / counts.sum()).reshape(counts.shape)
        pieces = [
            self._placed(k, shell, rng.standard_normal((count, self.centre.shape[1] + 1)))
            for (k, shell), count in np.ndenumerate(drawn)
        ]
        return rng.permutation(np.concatenate(pieces))

    def log_density(self, U: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Of the nodes that `counts` lays."""
        size = self.centre.shape[1]
        normal, wide, cauchy = (counts / counts.sum()).T[..., None]
        power = (size + 1) / 2
        cauchy = cauchy * special.gamma(power) / np.pi**power * np.exp(size * _LOG_2PI / 2)
        wide = wide / _WIDER**size
        height = np.exp(self._log_volume.min() - self._log_volume)
        parts = []
        for block in np.array_split(U, -(-len(U) // _BLOCK)):
            r2 = self.distances(block)
            bell = np.exp(np.maximum(r2 / (-2 * _WIDER**2), -100))
            shells = wide * bell + normal * np.square(np.square(bell))
            parts.append(height @ (shells + cauchy * np.exp(-power * np.log1p(r2))))
        return np.log(np.concatenate(parts) + 1e-300) - self._log_volume.min() - size * _LOG_2PI / 2

    def distances(self, U: np.ndarray) -> np.ndarray:
        """Squared, in each component's own units: (component, point)."""
        columns = np.ascontiguousarray(U.T)
        whitened = (
            w @ (columns - c[:, None]) for w, c in zip(self._whiten, self.centre, strict=True)
        )
        return np.array([np.einsum("in,in->n", z, z) for z in whitened])

    def claims(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's share in each point, and the distances."""
        r2 = self.distances(U)
        kernel = -(_FIT_DF + U.shape[1]) / 2 * np.log1p(r2 / _FIT_DF)
        return special.softmax(kernel + (np.log(self.share) - self._log_volume)[:, None], 0), r2

    def fitted(self, U: np.ndarray, weights: np.ndarray) -> NodeMixture:
        """One step of EM. A component that few points inform keeps much of its shape."""
        size = U.shape[1]
        claims, r2 = self.claims(U)
        claims *= weights
        mass = claims.sum(axis=1)
        kept = np.flatnonzero(mass > 1e-7 * mass.sum())
        centres, roots = [], []
        for k in kept:
            w = claims[k] * (_FIT_DF + size) / (_FIT_DF + r2[k])
            w /= w.sum()
            trust = 1 / (1 + (size + 2) * (w @ w))
            Z = (U - self.centre[k]) @ self._whiten[k].T
            shift = trust * (w @ Z)
            Z -= shift
            scatter = trust * _WIDENING**2 * (Z.T * w) @ Z + (1 - trust) * np.eye(size)
            scatter += 1e-12 * np.trace(scatter) * np.eye(size)
            centres.append(self.centre[k] + self.root[k] @ shift)
            roots.append(self.root[k] @ np.linalg.cholesky(scatter))
        return NodeMixture(np.array(centres), np.array(roots), mass[kept] / mass[kept].sum())

    def distinct(self) -> NodeMixture:
        """Without the components that one of a larger share stands for."""
        size = self.centre.shape[1]
        apart = self.distances(self.centre) > 3 * size + 3
        differ = apart | apart.T | (np.abs(self._log_volume - self._log_volume[:, None]) > size + 1)
        kept: list[int] = []
        for k in np.argsort(-self.share).tolist():
            if differ[k, kept].all():
                kept.append(k)
        return self.only(kept)

    def _placed(self, k: int, shell: int, normals: np.ndarray) -> np.ndarray:
        Z = normals[:, :-1] * (1.0, _WIDER, 1 / np.abs(normals[:, -1:]))[shell]
        return self.centre[k] + Z @ self.root[k].T

    @cached_property
    def _whiten(self) -> np.ndarray:
        scale = np.linalg.norm(self.root, axis=2)
        return np.linalg.inv(self.root / scale[:, :, None]) / scale[:, None, :]

    @cached_property
    def _log_volume(self) -> np.ndarray:
        return np.log(np.diagonal(self.root, axis1=1, axis2=2)).sum(axis=1)
