"""This lesson chooses a penalty in two ways: by validation data, and by the evidence."""

import numpy as np

from bayestwin import analytic, examples
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import mark, panel, sampled_evidences, table
from bayestwin.teaching.sampling import LectureRun, evidence_case
from bayestwin.validation.case import Case
from bayestwin.validation.suites.lectures import bumps, sine

# The sd of the noise, which this lesson takes as known.
_SIGMA = 0.2
# SMC checks the exact curve of the evidence at these values of the prior precision α.
_SAMPLED = {f"alpha-{alpha:g}": alpha for alpha in (0.05, 5.0, 100.0)}


def cases() -> list[Case]:
    x, y = sine()
    return [
        evidence_case(name, f"α = {alpha:g}", _at(alpha), {"X": bumps(x), "y": y})
        for name, alpha in _SAMPLED.items()
    ]


def lesson(run: LectureRun) -> Lesson:
    (x, y), fresh = sine(), examples.noisy_sine(seed=1)
    X, alphas = bumps(x), np.logspace(-3, 2.5, 111)
    penalties = _SIGMA**2 * alphas
    own, held = (
        analytic.validation_error(X, y, penalties, held_out=rows)
        for rows in ((X, y), (bumps(fresh["x"].to_numpy()), fresh["y"]))
    )
    best = analytic.maximise_evidence(X, y, sigma=_SIGMA)
    chosen = {
        "Training error": penalties[own.argmin()],
        "Validation error": penalties[held.argmin()],
        "Evidence": _SIGMA**2 * best.alpha,
    }
    grid = np.linspace(x[0], x[-1], 200)
    curves = analytic.penalised_least_squares(X, y, [*chosen.values()]) @ bumps(grid).T
    misses = np.sqrt(np.mean((curves - np.sin(grid)) ** 2, axis=1))
    rows = [
        [name, f"{penalty:.2g}", f"{penalty / _SIGMA**2:.2g}", f"{miss:.3f}"]
        for (name, penalty), miss in zip(chosen.items(), misses, strict=True)
    ]
    chart = Chart(
        name="penalty",
        caption="Two ways to set the same number. Dotted lines mark what each chooses.",
        panels=(
            panel(
                "By validation",
                "λ",
                "error E",
                mark("dashed", penalties, own, "training error", "grey"),
                mark("line", penalties, held, "validation error", "green"),
                mark("upright", chosen["Validation error"], colour="green"),
                log_x=True,
                y_limits=(0, 1.5),
            ),
            panel(
                "By evidence",
                "λ = σ²α",
                "log evidence",
                mark("line", penalties, [_at(a).fit(X, y).log_evidence for a in alphas], "exact"),
                mark("upright", chosen["Evidence"]),
                sampled_evidences(run, _SIGMA**2 * np.array([*_SAMPLED.values()]), _SAMPLED),
                log_x=True,
            ),
        ),
    )
    return Lesson(
        title="How large a penalty?",
        question="The error on the training points always asks for the smallest penalty on offer. "
        f"Validation asks {len(fresh)} fresh points instead. The evidence needs no fresh points: "
        "it integrates the weights out, and asks under which α the training points were most to "
        f"be expected. Here σ is held at its true value, {_SIGMA}.",
        math=(
            r"E(\lambda) = \frac{1}{2} \|y_{\text{fresh}} - \Phi \, w_{\text{PLS}}(\lambda)\|^2",
            r"p(y \mid \alpha, \sigma) = \int p(y \mid w, \sigma) \, p(w \mid \alpha) \, dw",
            r"y \mid \alpha, \sigma \sim \mathcal{N}(0,\ \sigma^2 I + \alpha^{-1} \Phi \Phi^\top)",
        ),
        charts=(chart,),
        tables=(table("Three choices", ("Chosen by", "λ", "α", "RMS distance from sin x"), rows),),
        answer=f"The curve that the evidence chooses misses the true sine by {misses[2]:.3f}, and "
        f"the one that validation chooses by {misses[1]:.3f}, at the price of twice the data. "
        "Another sample would give other figures. The lecture states neither its inputs nor its "
        "width, so ours differ from those on its slides.",
    )


def _at(alpha: float) -> analytic.RBFRegression:
    return analytic.RBFRegression(alpha=alpha, sigma=_SIGMA)
