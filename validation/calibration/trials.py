"""One replicate of each measurement. Its seeds follow from its number alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any
from uuid import uuid4

import numpy as np

from bayestwin.engines.base import Engine
from bayestwin.errors import InputError
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.state import quietly
from bayestwin.execution.workers import once
from bayestwin.reference import Reference, as_reference
from bayestwin.results.records import Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.calibration.chains import EXACT_CHAINS
from bayestwin.validation.case import Case, built
from bayestwin.validation.checks.diagnostics import check_diagnostics
from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import (
    MIN_ESS,
    Assessment,
    Batch,
    StageRule,
    judge_in_stages,
    judge_once,
)
from bayestwin.validation.fit import Fit
from bayestwin.validation.references.distribution import GivenDistribution
from bayestwin.validation.settings import Settings

Fault = tuple[str, float]


@dataclass(frozen=True)
class Trials:
    case: Case
    engine: Engine | None
    settings: Settings
    rule: StageRule
    supplied: bool = False
    token: str = field(default_factory=lambda: uuid4().hex)

    @cached_property
    def reference(self) -> Reference:
        return as_reference(self.case.reference)

    def p_value(self, source: str, stage: int, replicate: int) -> float | None:
        """A stage's corrected p-value on right draws; None if they are too few to reject."""
        draws = self._draws(source, replicate, stage, self.size_at(stage))
        # Below an ESS of 400, supplied draws that are off by chance fail too, and rightly so.
        if (diagnostics := self._diagnostics(draws)) and (diagnostics.ess or 0) < MIN_ESS:
            return None
        found = self._assessed(draws)
        return 0.0 if found.impossible else None if found.warning else found.smallest_p_value

    def size_at(self, stage: int) -> int:
        return min(self.settings.samples << stage, self.settings.max_samples)

    def verdicts(self, faults: Sequence[Fault], replicate: int) -> list[Verdict]:
        """The whole check on each fault, planted in a random parameter and direction."""
        source = self.engine.name if self.engine else next(iter(EXACT_CHAINS))
        right = cache(partial(self._draws, source, ("detection", replicate)))
        rng = np.random.default_rng(derive_seed(self.settings.seed, self.case.name, replicate))
        column, sign = int(rng.choice(self._continuous)), rng.choice([-1, 1])

        def draw(stage: int, size: int) -> Batch:
            return Batch(right(stage, size), None, self.settings.chains, size)

        def judge(fault: Fault, batch: Batch) -> Assessment:
            kind, size = fault
            return self._assessed(plant(self.reference, batch.content, column, kind, sign * size))

        if self.supplied:
            batch = draw(0, self.settings.samples)
            return [judge_once(judge(fault, batch), batch).verdict for fault in faults]
        sizes = {"size": self.settings.samples, "max_size": self.settings.max_samples}
        return [judge_in_stages(draw, [partial(judge, f)], **sizes)[0][0].verdict for f in faults]

    @property
    def _continuous(self) -> list[int]:
        """A discrete parameter that is shifted leaves its values, which gives the fault away."""
        marginals = map(GivenDistribution.of, self.reference.marginals.values())
        if not (columns := [at for at, marginal in enumerate(marginals) if not marginal.pmf]):
            raise InputError(f"{self.case.name} has no continuous parameter to plant a fault in")
        return columns

    def _assessed(self, draws: np.ndarray) -> Assessment:
        test = PosteriorTest(self.reference, "", self.settings.tolerance, self.rule)
        return replace(test, diagnostics=self._diagnostics(draws)).assess(draws)

    def _diagnostics(self, draws: np.ndarray) -> Check | None:
        if not self.supplied:
            return None
        names, tolerance = self.reference.parameters, self.settings.tolerance
        return check_diagnostics(draws, names, engine="", tolerance=tolerance)

    def _draws(self, source: str, replicate: object, stage: int, size: int) -> np.ndarray:
        settings = self.settings
        seed = derive_seed(settings.seed, self.case.name, source, replicate, stage)
        if source in EXACT_CHAINS:
            rng = np.random.default_rng(seed)
            return EXACT_CHAINS[source](self.reference, settings.chains, size, rng)
        sample = once(self.token, self._prepare)
        tree = sample(draws=size, chains=settings.chains, seed=seed)
        return Fit(tree, self.reference, self.case.mapping).matrix

    def _prepare(self) -> Any:
        assert self.engine is not None
        settings = self.settings.for_engine(self.engine.name, is_sampler=True)
        return self.engine.prepare(built(self.case.model), settings)


def calibrated_case(case: Case, engine: Engine | None, settings: Settings) -> Case:
    """The case with the reference that `validate` would use, if that one can be calibrated."""
    if case.reference is None and case.model is not None:
        from bayestwin.validation.references.search import with_reference

        with quietly():
            case = with_reference(case, settings)
    parts = frozenset() if case.reference is None else as_reference(case.reference).parts
    if "marginals" not in parts or not (engine or "sample" in parts):
        raise InputError(
            f"{case.name}: calibrating needs a reference with exact marginals, and either its "
            f"own draws or a sampler. {' '.join(case.notes)}".strip()
        )
    return case


def plant(
    reference: Reference, draws: np.ndarray, column: int, kind: str, size: float
) -> np.ndarray:
    """Shift one parameter by `size` sds, or rescale it by 1 + `size` about its mean."""
    x = draws[..., column]
    change = np.full_like(x, size * x.std()) if kind == "shift" else size * (x - x.mean())
    marginals = list(reference.marginals.values())
    low, high = GivenDistribution.of(marginals[column]).support
    # A draw outside the support, or off the simplex, would give the fault away.
    change[(x + change <= low) | (x + change >= high)] = 0.0
    faulty = draws.copy()
    if reference.redundant:
        faulty *= (1 - change / (1 - x))[..., None]
    faulty[..., column] = x + change
    return faulty
