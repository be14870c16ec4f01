"""This lesson turns evidences into model probabilities, and averages the models' predictions."""

import numpy as np

from bayestwin import analytic
from bayestwin.analytic.lectures.comparison import probability_errors
from bayestwin.data.bases import polynomial_basis
from bayestwin.reports.text import number, with_error
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import bands, by_smc, mark, observed, panel, table
from bayestwin.teaching.sampling import LectureRun, evidence_case
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import bend

_CASE, _MODELS = "averaged-polynomials", ("line", "parabola", "cubic")


def cases() -> list[Case]:
    (x, y), prior = bend(), analytic.LinearRegression()
    each = [
        evidence_case(name, f"The {name} alone", prior, {"X": polynomial_basis(x, degree), "y": y})
        for degree, name in enumerate(_MODELS, 1)
    ]
    return [*each, case_named(_CASE)]


def lesson(run: LectureRun) -> Lesson:
    exact, grid = run.exact(_CASE), np.linspace(-2.2, 2.2, 60)
    estimates, se = np.transpose([run.log_evidence(name) for name in _MODELS])
    sampled = analytic.model_probabilities(estimates)
    sampled_se = probability_errors(sampled, se)
    rows = [
        [name, number(fit.log_evidence, ".3f"), f"{p:.4f}", with_error(estimate, error)]
        for name, fit, p, estimate, error in zip(
            _MODELS, exact.posteriors, exact.probabilities, sampled, sampled_se, strict=True
        )
    ]
    best = int(exact.probabilities.argmax())
    far = polynomial_basis(grid[-1:], 3)
    alone = exact.posteriors[best].predictive(far[:, : best + 2]).columns()["sd"][0]
    chart = Chart(
        name="averaging",
        caption="No model is ruled out, so the prediction draws on all three.",
        panels=(
            panel(
                "The models' probabilities",
                "",
                "P(I | D)",
                mark("bars", range(3), exact.probabilities, "exact", "green"),
                by_smc(range(3), sampled, sampled_se),
                x_ticks=_MODELS,
            ),
            panel(
                "The averaged prediction",
                "x",
                "y",
                *bands(grid, exact.predictive(polynomial_basis(grid, 3))),
                observed(*bend()),
            ),
        ),
    )
    return Lesson(
        title="Choosing among models, or not choosing",
        question="Do these points lie on a line, a parabola or a cubic? The evidence p(D | I) is "
        "the probability that model I gave to the data before it saw them: the likelihood, "
        "averaged over the prior. Bayes' rule turns evidences into probabilities of the models, "
        "which start out equal here.",
        math=(
            *exact.math,
            r"P(I = i \mid D) = \frac{w_i \, p(D \mid i)}{\sum_j w_j \, p(D \mid j)}",
            r"p(y \mid D) = \sum_i P(I = i \mid D) \, p(y \mid D, i)",
        ),
        charts=(chart,),
        tables=(
            table(
                "Model probabilities",
                ("Model", "Log evidence", "Exact probability", "From SMC's evidences"),
                rows,
            ),
        ),
        answer=f"The {_MODELS[best]} leads, but only with probability "
        f"{exact.probabilities[best]:.2f}. Picking it would hide that doubt. At x = {grid[-1]:g} "
        f"it predicts with an sd of {alone:.2f}, where the average over the models has "
        f"{exact.predictive(far).columns()['sd'][0]:.2f}.",
    )
