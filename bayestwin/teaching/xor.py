"""This lesson estimates the evidences of logistic regressions, which have no closed form."""

import numpy as np

from bayestwin import analytic
from bayestwin._api.evidence import evidence
from bayestwin.reports.text import number, with_error
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import by_smc, mark, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import XOR_PRIOR_SD, xor_terms
from bayestwin.validation.twins import Twin

# Each model adds terms to the one before it. The value is its number of coefficients.
_SIZES = {"A constant": 1, "+ x₁, x₂": 3, "+ x₁x₂": 4, "+ squares": 6, "+ cubic terms": 10}


def cases() -> list[Case]:
    return [case_named("xor")]


def lesson(run: LectureRun) -> Lesson:
    sizes = list(_SIZES.values())
    data = [xor_terms(size) for size in sizes]
    laplace = [
        analytic.laplace_logistic(d["X"], d["y"], prior_sd=XOR_PRIOR_SD).approximate_log_evidence
        for d in data
    ]
    twins = [Twin("LogisticRegression", {"prior_sd": XOR_PRIOR_SD}, each) for each in data]
    found = evidence(twins, method="smc", seed=run.result.settings.seed, progress=False)
    sampled, se = np.transpose([(model.log_evidence, model.se) for model in found.models])
    rows = [
        [
            name,
            str(size),
            number(approximate, ".3f"),
            with_error(value, model.se),
            "yes" if model.reliable else "no",
        ]
        for (name, size), approximate, value, model in zip(
            _SIZES.items(), laplace, sampled, found.models, strict=True
        )
    ]
    (x1, x2), is_one = data[1]["X"][:, 1:].T, data[1]["y"] == 1
    chart = Chart(
        name="xor",
        caption="Neither set of evidences is exact: Laplace's is an approximation, and SMC's is an "
        "estimate with a standard error.",
        panels=(
            panel(
                "The data",
                "x₁",
                "x₂",
                mark("points", x1[is_one], x2[is_one], "y = 1", "ink"),
                mark("rings", x1[~is_one], x2[~is_one], "y = 0", "green"),
            ),
            panel(
                "The evidence curve",
                "coefficients d",
                "log evidence",
                mark("dashed", sizes, laplace, "Laplace approximation"),
                by_smc(sizes, sampled, se),
            ),
        ),
    )
    return Lesson(
        title="When there is no formula: XOR",
        question="Here y tends to be 1 when x₁ and x₂ differ in sign, which no straight boundary "
        "can capture. We give a logistic regression ever more products of the inputs. Its evidence "
        "has no closed form. Laplace's method approximates it by putting a Gaussian at the mode, "
        "with the curvature H there. SMC estimates it by sampling, and is called reliable when a "
        "second estimator, started from NUTS, agrees.",
        math=(
            *run.exact("xor").math,
            r"\log p(y) \approx \log p(y,\ \hat{\theta}) + \frac{d}{2} \log 2 \pi"
            r" - \frac{1}{2} \log |H|",
        ),
        charts=(chart,),
        tables=(
            table(
                "Log evidences",
                ("Terms", "d", "Laplace (approximate)", "SMC (sampled)", "Reliable"),
                rows,
            ),
        ),
        answer="The evidence jumps when the product x₁x₂ arrives, and falls with needless terms "
        f"after it. The peak is at d = {sizes[sampled.argmax()]}. Laplace's values are off by up "
        f"to {np.abs(sampled - laplace).max():.2f} nats, which the method itself cannot tell us. "
        f"With {len(run.data('xor')['terms'])} coefficients the integral can still be done by "
        "quadrature, and that takes the place of the exact value below.",
        verdict="pass" if found.reliable else "inconclusive",
    )
