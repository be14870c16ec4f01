"""Records built by hand, for tests of whatever stores, compares or shows them."""

import math
from dataclasses import replace
from statistics import NormalDist

from bayestwin.results.records import (
    CaseResult,
    Check,
    DensityPlot,
    EcdfPlot,
    ParameterResult,
    Result,
    RunSettings,
    Stage,
)
from bayestwin.results.verdict import worst

AWKWARD = "<b>a|b</b> [red]$x^$ *c* &amp; `d` :smile:\nnext"

MATH = (
    r"\lambda \sim \mathrm{Gamma}(g = 1.2,\ h = 0.9)",
    r"\theta \mid \lambda \sim \mathcal{N}\left(0, (\gamma\lambda)^{-1} I\right)",
    r"y_n \mid \theta, \lambda \sim \mathcal{N}(x_n^\top \theta, \frac{1}{\lambda})",
)


def parameter(name="lam", *, scale_error=0.004, plots=True, **changes):
    exact, drawn = NormalDist(2, 0.5), NormalDist(2.004, 0.5 * (1 + scale_error))
    edges = tuple(i / 10 for i in range(41))
    x = tuple(i / 25 for i in range(101))
    probability = tuple(i / 100 for i in range(1, 100))
    band = tuple(0.022 * math.sqrt(p * (1 - p)) for p in probability)
    density = DensityPlot(
        edges=edges,
        heights=tuple(drawn.pdf(edge + 0.05) for edge in edges[:-1]),
        x=x,
        density=tuple(map(exact.pdf, x)),
    )
    ecdf = EcdfPlot(
        probability=probability,
        difference=tuple(drawn.cdf(exact.inv_cdf(p)) - p for p in probability),
        lower=tuple(-width for width in band),
        upper=band,
        coverage=0.95,
    )
    record = ParameterResult(
        name=name,
        mean_error=0.008,
        mean_error_se=0.011,
        scale_error=scale_error,
        scale_error_se=0.009,
        ess=8123.4,
        mean=drawn.mean,
        sd=drawn.stdev,
        reference_mean=exact.mean,
        reference_sd=exact.stdev,
        density=density if plots else None,
        ecdf=ecdf if plots else None,
    )
    return replace(record, **changes)


def stage(seed=4711, *, rejected=False):
    return Stage(seed=seed, runs=4, draws=4000, level=0.0025, rejected=rejected)


def identity(**changes):
    message = "model and reference agree at 50 points"
    record = Check(
        kind="identity", engine=None, verdict="pass", message=message, gap=2e-14, allowed_gap=1e-9
    )
    return replace(record, **changes)


def diagnostics(engine="nutpie", **changes):
    record = Check(
        kind="diagnostics",
        engine=engine,
        verdict="pass",
        message="the chains mix",
        rhat=1.001,
        ess=8123.4,
        ess_per_draw=0.51,
        ess_per_second=20345.6,
        divergences=0,
    )
    return replace(record, **changes)


def posterior(engine="nutpie", **changes):
    record = Check(
        kind="posterior",
        engine=engine,
        verdict="pass",
        message="the draws match the reference",
        stages=(stage(),),
        mean_bound=0.0312,
        scale_bound=0.0221,
        parameters=(parameter("theta[Intercept]"), parameter("theta[x]"), parameter("lam")),
    )
    return replace(record, **changes)


def failed_posterior(engine="nutpie", **changes):
    record = posterior(
        engine,
        verdict="fail",
        message="lam: sd 5.1% too small (±0.9%). The engine is at fault",
        blame="engine",
        stages=(stage(rejected=True), stage(9001, rejected=True)),
        scale_bound=0.069,
        parameters=(parameter("mu"), parameter("lam", scale_error=-0.051, flagged=True)),
    )
    return replace(record, **changes)


def evidence(engine="smc", **changes):
    record = Check(
        kind="evidence",
        engine=engine,
        verdict="pass",
        message="the log evidence matches the reference",
        stages=(stage(),),
        estimate=-64.31,
        se=0.04,
        reference=-64.35,
        interval=(-64.437, -64.183),
        evidence_bound=0.2,
        runs=(-64.40, -64.22, -64.35, -64.28),
    )
    return replace(record, **changes)


def case(name="stackloss", checks=None, **changes):
    if checks is None:
        checks = (identity(), diagnostics(), posterior(), evidence("pymc-imh"), evidence())
    record = CaseResult(
        name=name,
        verdict=worst(check.verdict for check in checks if check.known is None),
        checks=tuple(checks),
        title="Linear regression with unknown precision",
        math=MATH,
        reference="The closed-form Normal–Gamma posterior.",
        scope="A pass holds for this model on these data.",
        data_hash="3fa9c2d41b07",
    )
    return replace(record, **changes)


def settings(**changes):
    record = RunSettings(
        seed=20240,
        false_alarm=1e-4,
        tolerance=0.1,
        evidence_tolerance=0.5,
        samplers=("nutpie",),
        evidence=("pymc-imh", "smc"),
        chains=4,
        samples=4000,
        max_samples=64000,
        particles=2000,
    )
    return replace(record, **changes)


def result(*cases, **changes):
    cases = cases or (case(),)
    record = Result(
        verdict=worst(each.verdict for each in cases),
        cases=cases,
        settings=settings(),
        versions={"bayestwin": "0.1.0", "pymc": "6.5.0", "python": "3.12.4"},
        command="bayestwin validate quick --seed 20240",
        created="2026-01-15T09:30:00Z",
        seconds=41.7,
    )
    return replace(record, **changes)


def mixed_result():
    """Every verdict, a known failure, and a known check that passes."""
    known = "the centred form is a funnel"
    return result(
        case("sound"),
        case("weak", [identity(), posterior(verdict="inconclusive", message="too few draws")]),
        case("crashed", [Check(kind="evidence", engine="smc", verdict="error", message="broke")]),
        case("narrow", [identity(), diagnostics(), failed_posterior()], notes=("No predictive.",)),
        case(
            "funnel",
            [
                identity(),
                evidence("pymc-imh", verdict="fail", message="too low", reference=-60, known=known),
                evidence(known="it needs more particles"),
            ],
        ),
    )


def awkward_result(text=AWKWARD):
    """`text` in every field that a user or a stored file can fill."""
    checks = [
        failed_posterior(text, message=text, parameters=(parameter(text, flagged=True),)),
        evidence(text, verdict="fail", message=text, known=text),
    ]
    fields = dict.fromkeys(("title", "reference", "scope", "data_hash"), text)
    return result(
        case(text, checks, notes=(text,), math=(*MATH, text), **fields),
        settings=settings(samplers=(text,), sampler_options={text: text}),
        versions={text: text},
        command=text,
        created=text,
    )
