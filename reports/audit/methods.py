"""The methods paragraph of an audit. It tells only of what was done."""

from bayestwin.reports import evidence, methods, sources
from bayestwin.reports.document import Cited
from bayestwin.reports.sources import Source
from bayestwin.results.audit import AuditResult
from bayestwin.results.records import SUPPLIED
from bayestwin.words import listing


def cited_methods(result: AuditResult) -> Cited:
    models = result.models
    program = f"bayestwin {result.versions.get('bayestwin', '')}".strip()
    said: list[tuple[str, list[Source]]] = [
        (
            f"The analysis was audited with {program} (seed {result.seed}), following two "
            "reporting guidelines.",
            [sources.BARG, sources.WAMBS],
        )
    ]

    def tell(is_done: object, sentence: str, *cited: Source) -> None:
        if is_done:
            said.append((sentence, list(cited)))

    derived = [model.name for model in models if model.derivation]
    of = f" of {'each of ' * (len(derived) > 1)}{listing(derived)}" * (len(models) > 1)
    is_weighted = any(model.derivation and model.derivation.is_weighted for model in models)
    how = "integration and weighted draws" if is_weighted else "analytic or numerical integration"
    tell(
        derived,
        f"The posterior{of} was derived from the model's structure by {how}, with no MCMC. This "
        "twin was the reference for the fit.",
    )
    for sampler in dict.fromkeys(m.sampler for m in models if m.sampler not in ("", SUPPLIED)):
        tell(True, f"A fit was made with {sampler}, and then judged as a supplied one.")
    tell(
        any(model.twin_drawn for model in models),
        "Where a fit was wrong or too short, the checks of the model used draws from the twin.",
    )
    runs = [run for model in models for run in (model.validation, model.sbc) if run]
    # Each run's first sentence counts its cases, which says nothing here.
    told = [sentence for run in runs for sentence in methods.cited_methods(run).sentences[1:]]
    said += [(sentence, list(cited)) for sentence, cited in dict(told).items()]
    simulated = (("prior_predictive", "priors"), ("posterior_predictive", "posterior"))
    origins = [f"from the {of}" for part, of in simulated if any(getattr(m, part) for m in models)]
    tell(
        origins,
        f"Statistics of the data were compared with those of data simulated {listing(origins)}, at "
        f"a level of {result.false_alarm:.0%} for each check with a Bonferroni correction.",
        sources.PREDICTIVE_CHECKS,
    )
    tell(
        any(model.loo for model in models),
        "Leave-one-out predictions came from Pareto-smoothed importance sampling in ArviZ.",
        sources.LOO,
        sources.ARVIZ,
    )
    tell(
        any(model.power_scaling for model in models),
        "Sensitivity was measured by power scaling of the top-level priors and of the likelihood.",
        sources.POWER_SCALING,
    )
    tell(
        any(curve.method == "reweighted" for curve in result.curves),
        "The change in the evidence as each prior was widened came from importance sampling.",
    )
    for name in dict.fromkeys(c.name for c in result.curves if c.method == "refitted"):
        tell(True, f"The evidence was computed afresh over a range of {name}.")
    if result.evidence:
        said += [(s, list(cited)) for s, cited in evidence.cited_methods(result.evidence).sentences]
    tell(
        result.calibration,
        "Posterior model probabilities were averaged over data simulated from each model, and "
        "compared with the prior probabilities.",
        sources.BAYES_FACTOR_CALIBRATION,
    )
    return Cited(said)
