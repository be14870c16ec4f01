"""This lesson compares the joint posterior of w, α and σ with type-II maximum likelihood."""

import numpy as np

from bayestwin import analytic
from bayestwin.results.charts import Chart, Panel
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import ALONG_THE_SINE, exact_and_sampled, mark, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import bumps, sine

_CASE = "sine-full-rbf"
# The table compares predictions at two inputs among the data, and at one beyond them.
_INPUTS = np.array([1.5, 3.0, 7.0])


def cases() -> list[Case]:
    return [case_named(_CASE)]


def lesson(run: LectureRun) -> Lesson:
    (x, y), exact, draws = sine(), run.exact(_CASE), run.draws(_CASE)
    best = analytic.maximise_evidence(bumps(x), y)
    plugged = best.model.fit(bumps(x), y)

    def hyperparameter(title: str, symbol: str, name: str) -> Panel:
        estimate = mark("upright", getattr(best, name), label="type-II", colour="ink")
        marks = exact_and_sampled(exact.marginals[name], draws[name])
        return panel(title, symbol, "density", *marks, estimate)

    full_sd, plugged_sd = (
        fit.predictive(bumps(ALONG_THE_SINE)).columns()["sd"] for fit in (exact, plugged)
    )
    band, full = plugged.predictive(bumps(_INPUTS)).columns(), exact.predictive(bumps(_INPUTS))
    held = [
        float(np.diff(marginal.cdf([lower, upper]))[0])
        for marginal, lower, upper in zip(
            full.marginals.values(), band["lower"], band["upper"], strict=True
        )
    ]
    rows = [
        [f"{at:g}", f"{narrow:.3f}", f"{wide:.3f}", f"{share:.1%}"]
        for at, narrow, wide, share in zip(
            _INPUTS, band["sd"], full.columns()["sd"], held, strict=True
        )
    ]
    chart = Chart(
        name="full posterior",
        caption="Type-II puts one value in place of each of these posteriors, and its predictions "
        "are the narrower for it.",
        panels=(
            hyperparameter("The weights' precision", "α", "alpha"),
            hyperparameter("The noise", "σ", "sigma"),
            panel(
                "The sd of a new value",
                "x",
                "sd",
                mark("line", ALONG_THE_SINE, full_sd),
                mark("dashed", ALONG_THE_SINE, plugged_sd, "at type-II's values", "ink"),
                y_limits=(0, 1.1 * full_sd.max()),
            ),
        ),
    )
    return Lesson(
        title="The posterior that has no closed form",
        question="To be Bayesian throughout, α and σ need priors and must be integrated out. The "
        "lecture stops here, as the integral has no closed form. But at a fixed ratio λ = σ²α, "
        "both w and σ can be integrated exactly, and the one dimension that is left yields to "
        "quadrature. The lecture's log-uniform priors are improper and give no evidence, so we "
        "take broad Gamma priors.",
        math=(*exact.math, r"p(y) = \int p(y,\ \log \lambda) \, d \log \lambda"),
        charts=(chart,),
        tables=(
            table(
                "Predictions",
                ("x", "Type-II sd", "Full sd", "Probability inside type-II's 95% band"),
                rows,
            ),
        ),
        answer=f"The quadrature's estimated error in the log evidence is "
        f"{exact.log_evidence_error:.0e} nats, so samplers can be judged against it as against any "
        f"formula. With {len(x)} points, α and σ are far from known. The full predictive sd is "
        f"{(full_sd / plugged_sd).min() - 1:.0%} to {(full_sd / plugged_sd).max() - 1:.0%} larger "
        f"than type-II's, whose 95% band holds as little as {min(held):.0%} in the table. The gap "
        "closes as the data grow.",
    )
