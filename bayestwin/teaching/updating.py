"""This lesson updates in steps: each posterior is the prior for the next batch of data."""

import numpy as np

from bayestwin import analytic
from bayestwin.reports.text import number
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import SHADES, density, histogram, mark, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import evenings


def cases() -> list[Case]:
    return [case_named("updated-dice")]


def lesson(run: LectureRun) -> Lesson:
    exact, draws, counts = run.exact("updated-dice"), run.draws("updated-dice")["pi"], evenings()
    grid, faces, prior = np.linspace(0.01, 0.65, 200), range(6), exact.model
    curves, rows, total = [], [], 0.0
    for evening, (new, seen) in enumerate(zip(counts, counts.cumsum(axis=0), strict=True)):
        step, pooled = prior.fit(new), exact.model.fit(seen)
        prior, total = analytic.Dice(alpha=prior.alpha + new), total + step.log_evidence
        label = f"after {pooled.n} throws"
        curves.append(density(step.marginals["pi[6]"], grid, label, SHADES[evening]))
        logs = (step.log_evidence, total, pooled.log_evidence)
        rows.append([str(evening + 1), str(step.n), *(number(value, ".6f") for value in logs)])
    summary = exact.summary()
    six = summary.sel(parameter="pi[6]")
    chart = Chart(
        name="updating",
        caption="The posterior for a six narrows with each evening. NUTS saw all throws at once.",
        panels=(
            panel("The chance of a six", "π₆", "density", histogram(draws[..., 5], grid), *curves),
            panel(
                "All faces at the end: mean ± 2 sd",
                "face",
                "π",
                mark("bars", faces, summary["mean"]),
                mark(
                    "points",
                    faces,
                    draws.mean(("chain", "draw")),
                    colour="orange",
                    errors=2 * draws.std(("chain", "draw")),
                ),
                x_ticks=exact.faces,
            ),
        ),
    )
    return Lesson(
        title="Learning in steps",
        question="A die is thrown on three evenings, and we suspect that it is loaded. A Dirichlet "
        "prior acts like α imagined throws of each face, and the posterior adds the real counts n "
        "to them. So it is a Dirichlet again, and can serve as the next evening's prior. Does it "
        "matter whether we learn evening by evening or from all throws at once?",
        math=(
            *exact.math,
            r"\pi \mid D \sim \mathrm{Dirichlet}(\alpha + n)",
            r"p(D_1, D_2) = p(D_1) \, p(D_2 \mid D_1)",
        ),
        charts=(chart,),
        tables=(
            table(
                "The log evidence, in steps and at once",
                ("Evening", "Throws", "Given the earlier ones", "Running sum", "All so far"),
                rows,
            ),
        ),
        answer="It does not: the last two columns agree, and so do the posteriors. The chance of "
        f"a six ends between {six['lower']:.2f} and {six['upper']:.2f} with probability 0.95, "
        "where a fair die has 1/6. As only the counts are carried forward, the same method fits a "
        "table that is too large for memory.",
    )
