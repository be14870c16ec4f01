"""This lesson finds the phase of a sine by treating each possible phase as a model."""

import numpy as np

from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import exact_and_sampled, mark, observed, panel
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named

_CASE = "sine-phase"
# The number of phases that are compared as models: one every 5 degrees, from 0 to 180.
_SHIFTS = 36


def cases() -> list[Case]:
    return [case_named(_CASE)]


def lesson(run: LectureRun) -> Lesson:
    exact, data = run.exact(_CASE), run.data(_CASE)
    shifts, step = np.linspace(0, np.pi, _SHIFTS, endpoint=False, retstep=True)
    chances, phase = exact.probabilities(shifts), exact.marginals["phase"]
    best, grid = shifts[chances.argmax()], np.linspace(0, 2 * np.pi, 100)
    wave = exact.marginals["amplitude"].mean() * np.sin(grid + best)
    posterior = exact_and_sampled(phase, run.draws(_CASE)["phase"])
    shown = (shifts >= posterior[1].x[0]) & (shifts <= posterior[1].x[-1])
    lower, upper = phase.ppf([0.025, 0.975])
    chart = Chart(
        name="phase",
        caption="The sine of most evidence, and the posterior of the phase. Rings are the "
        "probabilities of the separate shifts, divided by their spacing.",
        panels=(
            panel(
                "A noisy sine",
                "x",
                "y",
                observed(data["x"], data["y"]),
                mark("line", grid, wave, "best shift", "green"),
            ),
            panel(
                "Its phase",
                "φ",
                "density",
                *posterior,
                mark("rings", shifts[shown], chances[shown] / step, "shifted sines", "ink"),
            ),
        ),
    )
    return Lesson(
        title="Finding the phase of a sine",
        question="A sine of known period is buried in noise, and its phase φ is unknown. The model "
        "is not linear in φ. But for any fixed φ it is a regression on one column, whose evidence "
        f"we know. So try {_SHIFTS} shifts, and treat each as a model. The amplitude θ may be "
        "negative, so shifts up to π cover every case.",
        math=(*exact.math, r"p(\phi \mid y) \propto p(y \mid \phi)"),
        charts=(chart,),
        answer=f"The shift {best:.2f} has the most evidence, with probability {chances.max():.2f}. "
        "As the grid gets finer, choosing among models becomes inferring a parameter: φ lies "
        f"between {lower:.2f} and {upper:.2f} with probability 0.95. NUTS samples φ directly, and "
        "knows nothing of the regressions.",
    )
