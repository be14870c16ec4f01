"""This lesson estimates α and σ by maximising the evidence (type-II maximum likelihood)."""

import numpy as np

from bayestwin import analytic
from bayestwin.reports.text import number
from bayestwin.results.charts import Chart, Series, Style
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import ALONG_THE_SINE, bands, mark, panel, table, the_sine
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import WIDTH, bumps, sine

_CASE = "sine-type-two"
# With basis functions of this width, the evidence is largest when the noise is zero.
_NARROW = 0.4


def cases() -> list[Case]:
    return [case_named(_CASE)]


def lesson(run: LectureRun) -> Lesson:
    (x, y), exact = sine(), run.exact(_CASE)
    maxima = {width: analytic.maximise_evidence(bumps(x, width), y) for width in (WIDTH, _NARROW)}
    best = maxima[WIDTH]
    rows = [
        [
            f"{width:g}",
            f"{found.alpha:.3g}",
            "→ 0" if found.boundary == "no-noise" else f"{found.sigma:.3f}",
            f"{found.effective_parameters:.1f}",
            number(found.log_evidence, ".3f"),
            "on a boundary" if found.boundary else "inside",
        ]
        for width, found in maxima.items()
    ]
    chart = Chart(
        name="type-II",
        caption="The evidence against σ, with α at its best for each σ, and the prediction at the "
        f"maximum for width {WIDTH}.",
        panels=(
            panel(
                "The search",
                "σ",
                "log evidence",
                _profile(WIDTH, "line"),
                _profile(_NARROW, "dashed"),
                mark("rings", best.sigma, best.log_evidence, colour="green"),
                log_x=True,
                y_limits=(-25, 0),
            ),
            panel(
                "The fit",
                "x",
                "y",
                *bands(ALONG_THE_SINE, exact.predictive(bumps(ALONG_THE_SINE))),
                *the_sine(),
            ),
        ),
    )
    return Lesson(
        title="Letting the data set α and σ",
        question="In practice the noise is unknown too. Type-II maximum likelihood takes the α and "
        "σ with the largest evidence, and then treats them as known. One singular value "
        "decomposition of Φ, with values s, makes the evidence so cheap that the whole range can "
        "be searched, and no second peak is missed.",
        math=(
            r"(\hat{\alpha},\ \hat{\sigma}) = \mathrm{argmax}\ p(y \mid \alpha, \sigma)",
            *exact.math,
            r"\text{effective parameters} = \sum_i \frac{s_i^2}{s_i^2 + \sigma^2 \alpha}",
        ),
        charts=(chart,),
        tables=(
            table(
                "The maximum at two widths",
                ("Width", "α", "σ", "Effective parameters", "Log evidence", "Lies"),
                rows,
            ),
        ),
        answer=f"At width {WIDTH} the estimate of σ is {best.sigma:.3f}, and the {len(x)} weights "
        f"act as {best.effective_parameters:.1f} free parameters. At width {_NARROW} the bumps are "
        "so narrow that they can pass for noise, and the evidence rises all the way to σ = 0. That "
        "maximum lies on a boundary, and its error bars are not to be believed.",
    )


def _profile(width: float, style: Style) -> Series:
    (x, y), sigmas = sine(), np.logspace(-2, 0, 50)
    heights = [analytic.maximise_evidence(bumps(x, width), y, sigma=s).log_evidence for s in sigmas]
    return mark(style, sigmas, heights, f"width {width:g}", "green")
