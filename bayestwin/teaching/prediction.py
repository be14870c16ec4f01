"""This lesson splits a Student-t prediction into uncertainty about the curve, and noise."""

import numpy as np

from bayestwin.data.bases import polynomial_basis
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import ALONG_THE_SINE, bands, observed, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import bumps, line, powers, sine


def cases() -> list[Case]:
    return [case_named(name) for name in ("five-point-line", "sine-cubic", "sine-bumps")]


def lesson(run: LectureRun) -> Lesson:
    few, (x, y), grid = run.exact("five-point-line"), line(100), np.linspace(-3, 3, 60)
    many, straight = few.model.fit(polynomial_basis(x, 1), y), polynomial_basis(grid, 1)
    fits = {
        "A line from 5 points": (few, grid, straight, line(few.n), (-7, 7)),
        "A line from 100 points": (many, grid, straight, (x, y), (-7, 7)),
        **{
            title: (run.exact(name), ALONG_THE_SINE, basis(ALONG_THE_SINE), sine(), (-2.5, 2.5))
            for title, name, basis in (
                ("A cubic", "sine-cubic", powers),
                ("Radial basis functions", "sine-bumps", bumps),
            )
        },
    }
    panels, rows, shares = [], [], []
    for title, (exact, inputs, X, data, limits) in fits.items():
        marks = (*bands(inputs, exact.predictive(X)), observed(*data))
        panels.append(panel(title, "x", "y", *marks, y_limits=limits))
        edge = exact.predictive(X[-1:]).columns()
        sds = [edge[name][0] for name in ("parameter_sd", "noise_sd", "sd")]
        rows.append([title, f"{inputs[-1]:g}", *(f"{sd:.3f}" for sd in sds)])
        shares.append((sds[0] / sds[2]) ** 2)
    return Lesson(
        title="Predicting with error bars",
        question="What will y be at a new input ξ? Two things are unknown: where the true curve "
        "runs, and how the noise will fall. Averaging over the posterior of θ and λ accounts for "
        "both, and gives a Student-t. The curve need only be linear in θ, so the columns may be "
        "powers of x or bumps along it. A, m, a and b are those of the regression above.",
        math=(
            *few.math,
            r"y \mid \xi, D \sim t_{2a}(\xi^\top m,\ s^2)",
            r"s^2 = \frac{b}{a} \, \xi^\top A^{-1} \xi + \frac{b}{a}",
        ),
        charts=(
            Chart(
                name="linear prediction",
                caption="With few points, doubt about the line fills the band. With many, noise.",
                panels=tuple(panels[:2]),
            ),
            Chart(
                name="curved prediction",
                caption="The same formula on two other bases, with "
                f"h = {run.exact('sine-cubic').model.h:g} to suit the smaller noise.",
                panels=tuple(panels[2:]),
            ),
        ),
        tables=(
            table(
                "The sd of a new value at the right edge; the squares add",
                ("Fit", "x", "From the parameters", "From the noise", "In all"),
                rows,
            ),
        ),
        answer=f"At the edge, the parameters make up {shares[0]:.0%} of the variance with "
        f"{few.n} points, and {shares[1]:.0%} with {many.n}. More data shrink that part, but never "
        "the noise. Both bands take the basis on trust: beyond the data the cubic and the bumps "
        "each go their own way.",
    )
