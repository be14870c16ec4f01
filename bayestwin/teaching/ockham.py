"""This lesson shows Ockham's razor: the evidence chooses a basis and its width."""

import numpy as np

from bayestwin import analytic
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import mark, panel, sampled_evidences
from bayestwin.teaching.sampling import LectureRun, evidence_case
from bayestwin.validation.case import Case
from bayestwin.validation.suites.lectures import bumps, powers, sine

_PRIOR = analytic.HierarchicalRBFRegression()
# SMC checks the exact curves of the evidence at these degrees and widths.
_DEGREES = {f"degree-{degree}": degree for degree in (1, 3)}
_WIDTHS = {f"width-{width:g}": width for width in (0.8, 2.0)}


def cases() -> list[Case]:
    x, y = sine()
    bases = {name: (f"A polynomial of degree {d}", powers(x, d)) for name, d in _DEGREES.items()}
    bases |= {name: (f"Bumps of width {r:g}", bumps(x, r)) for name, r in _WIDTHS.items()}
    return [
        evidence_case(name, title, _PRIOR, {"X": X, "y": y}) for name, (title, X) in bases.items()
    ]


def lesson(run: LectureRun) -> Lesson:
    (x, y), degrees, widths = sine(), np.arange(10), np.logspace(-1, 1, 61)
    polynomials = [powers(x, int(degree)) for degree in degrees]
    by_degree = np.array([_PRIOR.fit(X, y).log_evidence for X in polynomials])
    by_width = np.array([_PRIOR.fit(bumps(x, width), y).log_evidence for width in widths])
    variances = np.array(
        [np.mean((y - X @ analytic.least_squares(X, y)) ** 2) for X in polynomials]
    )
    best_fits = -len(y) / 2 * (np.log(2 * np.pi * variances) + 1)
    limits = (min(by_degree.min(), by_width.min()) - 2, best_fits.max() + 2)
    chart = Chart(
        name="ockham",
        caption="The best fit can only improve with complexity. The evidence rises, then falls.",
        panels=(
            panel(
                "Polynomials",
                "degree (more complex →)",
                "log probability of the data",
                mark("dashed", degrees, best_fits, "largest likelihood", "grey"),
                mark("line", degrees, by_degree, "evidence, by quadrature"),
                sampled_evidences(run, [*_DEGREES.values()], _DEGREES),
                x_ticks=tuple(map(str, degrees)),
                y_limits=limits,
            ),
            panel(
                "Radial basis functions",
                "width (← more complex)",
                "",
                mark("line", widths, by_width),
                sampled_evidences(run, [*_WIDTHS.values()], _WIDTHS),
                log_x=True,
                y_limits=limits,
            ),
        ),
    )
    return Lesson(
        title="Ockham's razor chooses the basis",
        question="With w, α and σ integrated out under the priors of the last section, one choice "
        "is left: the basis M. Should it be a polynomial, and of which degree? Or bumps, and how "
        "wide? The evidence puts them all on one scale.",
        math=(
            r"p(y \mid M) = \int p(y \mid w, \sigma, M) \, p(w \mid \alpha) \, p(\alpha) \, "
            r"p(\sigma) \, dw \, d\alpha \, d\sigma",
        ),
        charts=(chart,),
        answer=f"The best polynomial has degree {by_degree.argmax()}. The best bumps have a width "
        f"near {widths[by_width.argmax()]:.1f}, and make the data "
        f"{np.exp(by_width.max() - by_degree.max()):.0f} times as probable as it does. A model "
        "that is too simple cannot give these data, and one that is too flexible could have given "
        "too many others. It is the lesson of the decoded message again, with integrals in place "
        "of counts.",
    )
