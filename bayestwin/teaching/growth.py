"""This lesson shows how the posterior of a Gaussian narrows as more data arrive."""

import numpy as np

from bayestwin.reports.text import number
from bayestwin.results.charts import Chart, Panel
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import SHADES, density, histogram, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import GROWING_SIZES

_CASE = "growing-gaussian"


def cases() -> list[Case]:
    return [case_named(_CASE)]


def lesson(run: LectureRun) -> Lesson:
    exact, y, draws = run.exact(_CASE), run.data(_CASE)["y"], run.draws(_CASE)
    fits = [exact.model.fit(y[:size]) for size in GROWING_SIZES]

    def growing(title: str, symbol: str, name: str, grid: np.ndarray) -> Panel:
        curves = [
            density(fit.marginals[name], grid, f"N = {fit.n}", shade)
            for fit, shade in zip(fits, SHADES, strict=True)
        ]
        return panel(title, symbol, "density", histogram(draws[name], grid, 90), *curves)

    rows = [
        [
            str(fit.n),
            *(number(f, ".3f") for m in fit.marginals.values() for f in (m.mean(), m.std())),
        ]
        for fit in fits
    ]
    first, last = (fit.marginals["mu"].std() for fit in (fits[0], fits[-1]))
    return Lesson(
        title="More data, less doubt",
        question="Values come from a Gaussian whose mean μ and precision λ, the inverse of the "
        "variance, are both unknown. The prior below is conjugate: whatever the data, λ keeps a "
        "Gamma posterior and μ a Student-t. How do they change as values arrive?",
        math=(
            *exact.math,
            r"m = \frac{\sum_n y_n}{N + \gamma},\quad "
            r"b = h + \frac{\sum_n (y_n - m)^2 + \gamma m^2}{2}",
            r"\lambda \mid D \sim \mathrm{Gamma}(g + N/2,\ b)",
            r"\mu \mid \lambda, D \sim \mathcal{N}(m,\ ((N + \gamma) \lambda)^{-1})",
        ),
        charts=(
            Chart(
                name="growth",
                caption=f"Both posteriors narrow as the data grow. NUTS saw all {exact.n} values.",
                panels=(
                    growing("The mean", "μ", "mu", np.linspace(-0.5, 2.5, 300)),
                    growing("The precision", "λ", "lam", np.linspace(0.001, 5, 200)),
                ),
            ),
        ),
        tables=(table("The exact posterior", ("N", "μ: mean", "μ: sd", "λ: mean", "λ: sd"), rows),),
        answer=f"The sd of μ falls from {first:.2f} to {last:.3f}. With few values the tails are "
        "heavy, as a poorly known λ leaves room for a distant μ, and the prior shapes the answer. "
        "With many, both posteriors are nearly Gaussian and their widths fall as 1/√N.",
    )
