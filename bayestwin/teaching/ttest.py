"""This lesson treats the paired t-test as a choice between two models."""

from dataclasses import replace

import numpy as np

from bayestwin import analytic, examples
from bayestwin._api.fit import fit
from bayestwin.analytic.lectures.comparison import probability_errors
from bayestwin.reports.fit import sensitivity_chart
from bayestwin.reports.text import with_error
from bayestwin.results.fit import TTestResult
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import exact_and_sampled, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named

_NULL, _ALTERNATIVE = "sleep-zero-mean", "sleep-gaussian"


def cases() -> list[Case]:
    return [case_named(_NULL), case_named(_ALTERNATIVE)]


def lesson(run: LectureRun) -> Lesson:
    test = fit("ttest", examples.sleep(), pair=("drug2", "drug1"))
    assert isinstance(test, TTestResult)
    exact, effect = run.exact(_ALTERNATIVE), test.posterior["mu"]
    estimates, se = np.transpose([run.log_evidence(name) for name in (_NULL, _ALTERNATIVE)])
    sampled = analytic.model_probabilities(estimates)
    error = float(np.hypot(*se))
    of_effect = exact_and_sampled(exact.marginals["mu"], run.draws(_ALTERNATIVE)["mu"])
    chart = sensitivity_chart(test)
    rows = [
        ["log Bayes factor", f"{test.log_bf10:.4f}", with_error(np.diff(estimates)[0], error)],
        [
            "P(H₁ | D)",
            f"{test.p_h1:.5f}",
            with_error(sampled[1], probability_errors(sampled, se)[1]),
        ],
    ]
    vague = test.sensitivity[0]
    return Lesson(
        title="The paired t-test",
        question=f"In Student's data of 1908, {test.n} patients each tried two sleeping drugs. "
        "Under H₀ the differences in their hours of sleep have mean zero. Under H₁ the mean μ is "
        "unknown. The ratio of the two evidences is the Bayes factor, and unlike a p-value it can "
        "speak for H₀ as well as against it.",
        math=(
            r"H_0:\ \mu = 0,\quad H_1:\ \mu \ne 0,\quad P(H_0) = P(H_1)",
            *exact.math,
            r"\mathrm{BF}_{10} = \frac{p(D \mid H_1)}{p(D \mid H_0)}",
        ),
        charts=(
            replace(
                chart,
                caption=f"The effect's posterior under H₁. {chart.caption}",
                panels=(panel("The effect", "μ, hours", "density", *of_effect), *chart.panels),
            ),
        ),
        tables=(table("The test", ("Quantity", "Exact", "From SMC's evidences"), rows),),
        answer=f"The data are {np.exp(test.log_bf10):.0f} times as probable under H₁, where the "
        f"second drug adds {effect.lower:.1f} to {effect.upper:.1f} hours with probability 0.95. "
        "But a vaguer prior is not a safer one. It spends its probability on huge effects that "
        f"did not come, and at γ = {vague.gamma:.5f} P(H₁ | D) is only {vague.p_h1:.2f}. Report "
        "the curve with the number.",
    )
