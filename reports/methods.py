"""The methods paragraph, from the run's settings and the kinds of check that it holds."""

from bayestwin.reports import sources
from bayestwin.reports.document import Cited
from bayestwin.reports.overview import all_checks, engines
from bayestwin.results.records import Check, Result, RunSettings
from bayestwin.words import count, listing

_STATISTICAL = {"posterior", "predictive", "evidence", "sbc"}
# A sentence that holds these words cites this source.
_SOURCES = {
    "convergence diagnostics": sources.DIAGNOSTICS,
    "Simulation-based calibration": sources.SBC,
    "SMC run": sources.SMC,
}
_NUTS = {"nutpie", "pymc", "numpyro", "stan"}


def cited_methods(result: Result) -> Cited:
    used = set(engines(all_checks(result)))
    cited = dict(_SOURCES)
    if used & _NUTS:
        cited["Draws came from"] = sources.NUTS
    if "bridge" in used:
        cited["evidence was estimated by"] = sources.BRIDGE_SAMPLING
    return Cited([(s, [cited[words] for words in cited if words in s]) for s in _sentences(result)])


def _sentences(result: Result) -> list[str]:
    checks, settings = all_checks(result), result.settings
    kinds = {check.kind for check in checks}
    program = f"bayestwin {result.versions.get('bayestwin', '')}".strip()
    said = [f"We checked {count(len(result.cases), 'case')} with {program} (seed {settings.seed})."]
    if "identity" in kinds:
        said.append(
            "Without sampling, the model's log joint density was compared with the reference's "
            "log posterior plus log evidence, at points in the bulk and in the tails."
        )
    said += _sampling(checks, settings)
    if "diagnostics" in kinds:
        said.append(
            "Draws were screened with convergence diagnostics, which alone prove nothing about "
            "accuracy."
        )
    if kinds & {"posterior", "predictive"}:
        said += _scores(checks, settings)
    if "evidence" in kinds:
        said += _evidence([check for check in checks if check.kind == "evidence"], settings)
    if "sbc" in kinds:
        fits = f" ({count(settings.fits, 'fit')})" if settings.fits else ""
        said.append(
            "Simulation-based calibration ranked prior draws among posterior draws refitted to "
            f"data simulated from them{fits}, for the parameters, the log prior and the log "
            "likelihood. Draws were thinned by their effective sample size, and ties were broken "
            "at random. Ranks were tested for a shift, a change of scale and their ECDF, with a "
            "Bonferroni correction."
        )
    if kinds & _STATISTICAL:
        said += _error_rates([check for check in checks if check.kind in _STATISTICAL], settings)
    if any(check.known is not None for check in checks):
        said.append("Checks listed beforehand as known not to pass were left out of the verdict.")
    return said


def _sampling(checks: list[Check], settings: RunSettings) -> list[str]:
    said = []
    if samplers := [e for e in engines(checks) if e in settings.samplers and e != "supplied"]:
        said.append(f"Draws came from {listing(samplers)} ({_sampler_settings(settings)}).")
    if any(check.engine == "supplied" and check.kind != "evidence" for check in checks):
        said.append("Supplied draws were judged as given.")
    return said


def _sampler_settings(settings: RunSettings) -> str:
    parts = []
    if settings.chains is not None:
        parts.append(count(settings.chains, "chain"))
    if settings.samples is not None:
        when = "in each fit" if settings.fits else "at first"
        parts.append(f"{count(settings.samples, 'draw')} per chain {when}")
    if settings.max_samples is not None:
        parts.append(f"at most {settings.max_samples:,} per chain")
    tune = settings.tune
    parts.append("default tuning" if tune is None else count(tune, "tuning step"))
    return ", ".join(parts + [f"{key}={value}" for key, value in settings.sampler_options.items()])


def _scores(checks: list[Check], settings: RunSettings) -> list[str]:
    scored = [check for check in checks if check.kind in ("posterior", "predictive")]
    subject = listing(sorted({check.kind for check in scored})).capitalize()
    particles = any(c.engine in settings.evidence and c.engine != "supplied" for c in scored)
    aside = " (for SMC particles, against the spread of independent runs)" if particles else ""
    return [
        f"{subject} draws were mapped to normal scores through the reference's marginal and "
        "conditional CDFs. Means, squares, cross-products and tails of the scores were each "
        f"tested against their own effective sample size{aside}, with a Bonferroni correction."
    ]


def _evidence(checks: list[Check], settings: RunSettings) -> list[str]:
    said = []
    if ours := [name for name in engines(checks) if name != "supplied"]:
        uses_particles = settings.particles is not None and ours != ["bridge"]
        particles = f" ({settings.particles:,} particles per SMC run)" if uses_particles else ""
        said.append(
            f"The log evidence was estimated by {listing(ours)}{particles}; independent runs "
            "were pooled on the scale of the evidence Z, with intervals from t quantiles."
        )
    if "supplied" in engines(checks):
        said.append("A supplied log evidence was judged with its stated standard error.")
    return said


def _error_rates(checks: list[Check], settings: RunSettings) -> list[str]:
    said = []
    if any(check.engine != "supplied" for check in checks):
        said.append("A rejection counted as a failure only when confirmed on fresh seeds.")
    if any(check.engine == "supplied" for check in checks):
        said.append("Supplied results allow one stage only, so one rejection was a failure.")
    if any(c.engine == "supplied" and c.ess is not None and c.ess < 400 for c in checks):
        said.append(
            "As the effective sample size was under 400, any estimate that was off by more than "
            "the tolerance was a failure too, and the false-alarm budget does not cover that."
        )
    said.append(f"The false-alarm budget for the whole run was {settings.false_alarm:g}.")
    kinds, sizes = {check.kind for check in checks}, []
    if kinds != {"evidence"} and settings.tolerance is not None:
        sizes.append(f"{settings.tolerance:g} posterior sds in a mean")
        sizes.append(f"{(100 if 'sbc' in kinds else 50) * settings.tolerance:g}% in a scale")
    if "evidence" in kinds and settings.evidence_tolerance is not None:
        sizes.append(f"{settings.evidence_tolerance:g} nats in the log evidence")
    if sizes:
        said.append(
            f"To pass, a check had to rule out errors of {listing(sizes)}, so a fault of that "
            "size passes at most 5% of the time."
        )
    return said
