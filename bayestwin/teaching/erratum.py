"""This lesson compares the misprinted evidence of a regression with the correct formula."""

from types import SimpleNamespace

import numpy as np
from scipy import special

from bayestwin import analytic
from bayestwin._api.validate import validate
from bayestwin.reports.text import number
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import mark, panel, sampled_evidences, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named

_CASE = "ten-coefficients"


def cases() -> list[Case]:
    return [case_named(_CASE)]


def printed_log_evidence(prior: analytic.LinearRegression, X: np.ndarray, y: np.ndarray) -> float:
    """Evaluate Sykacek's formula exactly as it is printed, including its mistake."""
    (n, d), g, h = X.shape, prior.g, prior.h
    A = prior.gamma * np.eye(d) + X.T @ X
    b = h + (y @ y - y @ X @ np.linalg.solve(A, X.T @ y)) / 2
    return float(
        (d * np.log(prior.gamma) - (n + d) * np.log(2 * np.pi)) / 2
        + g * np.log(h)
        + special.gammaln(g + n / 2)
        - special.gammaln(g)
        - (g + (n + d) / 2) * np.log(b)
        - np.linalg.slogdet((n + 2 * g) / (4 * b) * A)[1] / 2
    )


def lesson(run: LectureRun) -> Lesson:
    exact, X, y = run.exact(_CASE), run.data(_CASE)["X"], run.data(_CASE)["y"]
    strongest_first = X[:, np.argsort(-np.abs(analytic.least_squares(X, y)))]
    sizes = np.arange(1, X.shape[1] + 1)
    right = np.array([exact.model.fit(strongest_first[:, :d], y).log_evidence for d in sizes])
    printed = np.array(
        [printed_log_evidence(exact.model, strongest_first[:, :d], y) for d in sizes]
    )
    estimate, se = run.log_evidence(_CASE)
    as_printed = Case("as printed", None, SimpleNamespace(log_evidence=printed[-1]))
    verdicts = (
        run.check(_CASE, "evidence", "smc").verdict,
        validate(as_printed, log_evidence=(estimate, se), progress=False).verdict,
    )
    rows = [
        [name, number(value, ".3f"), number(estimate - value, "+.3f"), verdict]
        for name, value, verdict in zip(
            ("The right formula", "As printed"), (right[-1], printed[-1]), verdicts, strict=True
        )
    ]
    chart = Chart(
        name="erratum",
        caption="The two formulas, as columns join the regression from the strongest to the "
        "weakest. Rings mark the size that each prefers.",
        panels=(
            panel(
                "Right and printed evidence",
                "coefficients d",
                "log evidence",
                mark("line", sizes, right, "right"),
                mark("dashed", sizes, printed, "as printed", "ink"),
                mark("rings", sizes[right.argmax()], right.max()),
                mark("rings", sizes[printed.argmax()], printed.max(), colour="ink"),
                sampled_evidences(run, sizes[-1], [_CASE]),
            ),
        ),
    )
    return Lesson(
        title="A misprint, and how sampling finds it",
        question="The lecture gives the evidence of a linear regression as a formula and as a "
        "program. The two agree with each other, but they lack a constant of the multivariate "
        "Student-t. How could a reader tell? SMC estimates the evidence from the model alone and "
        "knows neither formula, so it can act as the referee.",
        math=(
            *exact.math,
            r"A = \gamma I + X^\top X,\quad m = A^{-1} X^\top y,\quad a = g + N/2",
            r"b = h + (\|y - X m\|^2 + \gamma \|m\|^2) / 2",
            r"p(y) = (2 \pi)^{-N/2} \, \frac{\gamma^{d/2}}{|A|^{1/2}} \, \frac{h^g}{b^a} \, "
            r"\frac{\Gamma(a)}{\Gamma(g)}",
            r"p_{\text{printed}}(y) = p(y) \, ((N + 2 g) \pi / 2)^{-d/2}",
        ),
        charts=(chart,),
        tables=(
            table(
                f"SMC against both formulas, at N = {len(y)} and d = {sizes[-1]}",
                ("Formula", "Log evidence", "SMC minus that", "Verdict"),
                rows,
            ),
        ),
        answer=f"SMC lands {abs(estimate - right[-1]):.3f} nats from the right formula and "
        f"{abs(estimate - printed[-1]):.1f} from the printed one, with a standard error of "
        f"{se:.3f}. The misprint costs each coefficient {right[0] - printed[0]:.2f} nats, so it "
        f"favours small models: here it keeps {sizes[printed.argmax()]} columns, where the right "
        f"formula keeps {sizes[right.argmax()]}. The posterior of θ and λ is not affected.",
    )
