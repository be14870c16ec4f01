"""This lesson finds the evidence of each of Tipping's decodings by counting transmissions."""

import numpy as np

from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import by_smc, mark, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.validation.suites.lectures import MESSAGE

_CASES = tuple(f"decoding-{number}" for number in (1, 2, 3, 4))


def cases() -> list[Case]:
    return [case_named(name) for name in _CASES]


def lesson(run: LectureRun) -> Lesson:
    counts = [run.exact(name) for name in _CASES]
    names = [
        " + ".join(map(str, each.model.symbols))
        + f", {each.model.errors} flips" * bool(each.model.errors)
        for each in counts
    ]
    evidences = np.array([float(each.evidence) for each in counts])
    estimates, se = np.transpose([run.log_evidence(name) for name in _CASES])
    rows = [
        [name, f"{each.matching:,}", f"{each.total:,}", str(each.evidence), f"{value:.5f}"]
        for name, each, value in zip(names, counts, evidences, strict=True)
    ]
    chart = Chart(
        name="decoding",
        caption="The probability that each decoding gives to the message.",
        panels=(
            panel(
                f"Four ways to explain {MESSAGE}",
                "lengths of the runs",
                "p(t | M)",
                mark("bars", range(4), evidences, "exact count"),
                by_smc(range(4), np.exp(estimates), np.exp(estimates) * se),
                x_ticks=tuple(names),
            ),
        ),
    )
    return Lesson(
        title="Ockham's razor, by counting",
        question=f"We receive the bits {MESSAGE}. The sender lays runs of 1, 2, 4 or 8 ones at "
        "random places on a row of zeros, where they may overlap, and some bits may flip on the "
        "way. Which runs were sent? A decoding M names their lengths ℓ and the number of flips ε. "
        "Its evidence is the share of its possible transmissions that give our message t.",
        math=(
            counts[0].math[0],
            r"t = \mathrm{flip}_\epsilon(\mathrm{runs}(s,\ \ell))",
            r"p(t \mid M) = \frac{\text{transmissions that give } t}{\text{all transmissions}}",
        ),
        charts=(chart,),
        tables=(
            table("The counts", ("Runs", "Give t", "In all", "Evidence", "As a decimal"), rows),
        ),
        answer=f"The decoding {names[evidences.argmax()]} wins. Six single bits explain the "
        "message perfectly too, but they could have explained almost any other, which leaves "
        "little probability for each. One long run is simpler, but needs two lucky flips. No "
        "penalty for complexity was added: it follows from probabilities having to sum to 1.",
    )
