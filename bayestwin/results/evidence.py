"""Estimated evidences, and comparisons of models by them."""

from dataclasses import dataclass

from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.shown import Shown


class _Shown(Shown):
    _report = "evidence"


@dataclass(frozen=True, kw_only=True)
class BridgeEstimate(_Shown):
    """log p(D) ± `se` from chains alone, which cannot see a mode that they all missed.

    `modes` counts the sets of chains that never meet, and `diverging` is a share of the draws.
    `pareto_k` is None if no weight is large enough to matter.
    """

    log_evidence: float
    se: float
    warnings: tuple[str, ...]
    notes: tuple[str, ...] = ()
    modes: int
    pareto_k: float | None
    rhat: float
    diverging: float


@dataclass(frozen=True, kw_only=True)
class ModelEvidence:
    """log p(D) ± `se`, pooled from the SMC `runs` and checked against `bridge`.

    It is `reliable` if there are no `warnings`. `notes` say how the model was read. In a
    comparison, `log_bayes_factor` is against the best model, and `probability` is P(model | D).
    """

    name: str
    log_evidence: float
    se: float
    reliable: bool
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    log_bayes_factor: float | None = None
    log_bayes_factor_se: float | None = None
    probability: float | None = None
    probability_se: float | None = None
    parameters: int
    particles: int
    runs: tuple[float, ...]
    pareto_k: float | None
    bridge: BridgeEstimate | None


@dataclass(frozen=True, kw_only=True)
class EvidenceResult(_Shown):
    """The `models` in the order given. It is `reliable` if all of them are."""

    format_version: int = FORMAT_VERSION
    reliable: bool
    models: tuple[ModelEvidence, ...]
    notes: tuple[str, ...]
    seed: int

    @property
    def log_evidence(self) -> float:
        return self._only.log_evidence

    @property
    def se(self) -> float:
        return self._only.se

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for model in self.models for warning in model.warnings)

    @property
    def _only(self) -> ModelEvidence:
        if len(self.models) > 1:
            raise AttributeError("there are several models; each has its own figures in `models`")
        return self.models[0]
