"""Estimates of the evidence as records, with their warnings in words and their comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import hypot

import numpy as np

from bayestwin.analytic.lectures.comparison import model_probabilities, probability_errors
from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge
from bayestwin.marginal_likelihood.runs import PooledEstimate
from bayestwin.reports.evidence_reasons import labels_note, scouts_note, sentence
from bayestwin.results.evidence import BridgeEstimate, ModelEvidence


def bridge_record(made: ChainBridge, density: Density) -> BridgeEstimate:
    reasons = tuple(reliability.of_chains(made))
    return BridgeEstimate(
        log_evidence=made.log_evidence,
        se=hypot(made.se, density.constant_se),
        warnings=tuple(map(sentence, reasons)),
        reasons=reasons,
        modes=made.modes,
        pareto_k=made.pareto_k,
        rhat=made.rhat,
        diverging=made.diverging,
    )


def model_record(name: str, density: Density, estimate: PooledEstimate) -> ModelEvidence:
    notes = list(density.notes)
    if estimate.labels:
        notes.append(labels_note(estimate.labels, estimate.switching))
    if estimate.scouts:
        notes.append(scouts_note(estimate.scouts, estimate.modes))
    return ModelEvidence(
        name=name,
        method=estimate.method,
        start=estimate.start,
        log_evidence=estimate.log_evidence,
        se=estimate.se,
        reliable=not estimate.reasons,
        warnings=tuple(map(sentence, estimate.reasons)),
        reasons=estimate.reasons,
        notes=tuple(notes),
        parameters=density.size,
        particles=estimate.particles,
        runs=estimate.runs,
        pareto_k=estimate.pareto_k,
        effective_size=estimate.effective_size,
        bridge=bridge_record(estimate.check, density) if estimate.check else None,
    )


def compared(
    models: Sequence[ModelEvidence], prior_weights: Sequence[float] | None, is_improper: bool
) -> Iterator[ModelEvidence]:
    """Under an improper prior only the differences between the models' integrals have a meaning."""
    values = np.array([model.log_evidence for model in models], float)
    best = models[int(values.argmax())]
    p = model_probabilities(values, prior_weights)
    errors = probability_errors(p, [model.se for model in models])
    for at, model in enumerate(models):
        yield replace(
            model,
            log_evidence=None if is_improper else model.log_evidence,
            log_bayes_factor=float(values[at] - values.max()),
            log_bayes_factor_se=0.0 if model is best else hypot(model.se, best.se),
            probability=float(p[at]),
            probability_se=float(errors[at]),
        )
