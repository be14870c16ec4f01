"""This lesson shows that penalised least squares gives the mode of a posterior."""

import inspect
from dataclasses import replace

import numpy as np

from bayestwin import analytic
from bayestwin.reports.text import number
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import ALONG_THE_SINE, mark, panel, table, the_sine
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case, built
from bayestwin.validation.suites.lectures import WIDTH, bumps, sine
from bayestwin.validation.twins import twin_case

_CASE, _PRIOR = "sine-map", analytic.RBFRegression(alpha=2.0, sigma=0.2)


def cases() -> list[Case]:
    x, y = sine()
    title = f"The 15 sine points at α = {_PRIOR.alpha:g} and σ = {_PRIOR.sigma:g}"
    return [
        replace(twin_case(_CASE, _PRIOR, {"X": bumps(x), "y": y}, title=title), prediction=None)
    ]


def lesson(run: LectureRun) -> Lesson:
    (x, y), exact, penalty = sine(), run.exact(_CASE), _PRIOR.sigma**2 * _PRIOR.alpha
    X, curve = bumps(x), bumps(ALONG_THE_SINE)
    free, penalised = analytic.least_squares(X, y), analytic.penalised_least_squares(X, y, penalty)
    found = _find_map(run.cases[_CASE])
    weights = {
        "Least squares": free,
        "Penalised least squares": penalised,
        "The exact posterior's mode": exact.mode,
        "PyMC's find_MAP": found,
    }
    rows = [
        [
            name,
            f"{np.sqrt(np.mean((y - X @ w) ** 2)):.4f}",
            number(np.abs(w).max(), ",.4f"),
            number(np.abs(w - penalised).max(), ".2g"),
        ]
        for name, w in weights.items()
    ]
    chart = Chart(
        name="least squares",
        caption="Least squares passes through every point. A penalty on the weights gives a smooth "
        "curve, and PyMC's optimiser finds the same weights.",
        panels=(
            panel(
                "Two fits",
                "x",
                "y",
                mark("line", ALONG_THE_SINE, curve @ free, "least squares", "green"),
                mark("line", ALONG_THE_SINE, curve @ penalised, "penalised"),
                *the_sine(),
                y_limits=(-2, 2),
            ),
            panel(
                "The penalised weights",
                "centre of the basis function",
                "w",
                mark("points", x, penalised),
                mark("rings", x, found, "find_MAP", "vermilion"),
            ),
        ),
    )
    return Lesson(
        title="Least squares, a penalty, and a prior",
        question=f"These {len(x)} points are sin x plus noise. We put a bump of width r = {WIDTH} "
        "on each, and fit a weighted sum of the bumps. With as many weights as points, least "
        "squares fits the noise too. The usual cure is a penalty λ on large weights; from here on "
        "λ means that, and no longer a precision. What does the penalty assume?",
        math=(
            r"\Phi_{nm} = \exp(-(x_n - x_m)^2 / r^2)",
            *exact.math,
            r"w_{\text{PLS}} = (\Phi^\top \Phi + \lambda I)^{-1} \Phi^\top y",
            r"w_{\text{MAP}} = (\Phi^\top \Phi + \sigma^2 \alpha I)^{-1} \Phi^\top y",
        ),
        charts=(chart,),
        tables=(
            table(
                "Four sets of weights",
                ("Method", "RMS residual", "Largest |w|", "Largest gap to penalised"),
                rows,
            ),
        ),
        answer="It assumes a Gaussian prior. The most probable weights under the posterior, the "
        f"MAP estimate, are the penalised ones at λ = σ²α, which is {penalty:g} here. Without it "
        f"the weights reach {np.abs(free).max():,.0f}, and nearly cancel each other. But the mode "
        "is one point of the posterior, and the next sections use the rest.",
    )


def _find_map(case: Case) -> np.ndarray:
    import pymc as pm
    import pytensor

    # From PyMC 6.4 on, `find_MAP` warns unless both of these options are given.
    is_recent = "jitter" in inspect.signature(pm.find_MAP).parameters
    options = {"jitter": False, "return_inferencedata": True} if is_recent else {}
    # The optimiser needs few evaluations, so compiling would take longer than it saves.
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        found = pm.find_MAP(model=built(case.model), progressbar=False, **options)
    return np.ravel((found["posterior"] if is_recent else found)["w"])
