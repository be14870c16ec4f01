"""This lesson chooses the bet that has the largest expected utility."""

from typing import Any

import numpy as np

from bayestwin import analytic
from bayestwin.reports.text import with_error
from bayestwin.results.charts import Chart
from bayestwin.results.lectures import Lesson
from bayestwin.teaching.marks import mark, panel, table
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.case import Case
from bayestwin.validation.suites import case_named
from bayestwin.words import listing

# The odds on horses A and B. A different action is best for each pair.
_ODDS = ((1.4, 3.2), (1.9, 2.5), (1.3, 4.5))


def cases() -> list[Case]:
    return [case_named("horse-races")]


def lesson(run: LectureRun) -> Lesson:
    exact = run.exact("horse-races")
    chance, draws = exact.marginals["pi[A]"], run.draws("horse-races")["pi"].values[..., 0]
    panels, rows, choices = [], [], []
    for odds in _ODDS:
        integrated = analytic.expected_utility(_payouts(*odds), marginal=chance)
        sampled = analytic.expected_utility(_payouts(*odds), draws=draws)
        name, actions = "{} and {}".format(*odds), tuple(integrated.expected)
        bars = mark("bars", range(3), [*integrated.expected.values()], "exact")
        points = mark("points", range(3), [*sampled.expected.values()], "from NUTS", "orange")
        axes: dict[str, Any] = {"x_ticks": actions, "y_limits": (0, 1.5)}
        panels.append(panel(f"Odds {name}", "", "expected payout", bars, points, **axes))
        choices.append(integrated.best)
        rows += [
            [f"{name}, exact", *(f"{u:.4f}" for u in integrated.expected.values()), choices[-1]],
            [
                f"{name}, from NUTS",
                *(with_error(sampled.expected[a], sampled.error[a] or None) for a in actions),
                sampled.best,
            ],
        ]
    wins = np.array(exact.counts)
    return Lesson(
        title="From belief to action",
        question=f"Horse A won {wins[0]} of {wins.sum()} races against horse B. With our prior, "
        f"the probability that it wins the next is {chance.mean():.1f}. A winning bet pays the "
        "stake times the odds r, a losing one pays nothing, and we may also keep our stake. What "
        "should we do? Weigh each payout by its probability, and take the action whose average "
        "is largest.",
        math=(
            *exact.math,
            r"u(A) = r_A \, E[\pi_A \mid D],\quad u(B) = r_B \, E[\pi_B \mid D]",
            r"u(\text{no bet}) = 1",
        ),
        charts=(
            Chart(
                name="betting",
                caption="Each action's expected payout on a stake of 1, at three sets of odds.",
                panels=tuple(panels),
            ),
        ),
        tables=(table("Expected payouts", ("Odds on A and B", *actions, "Best"), rows),),
        answer=f"The best actions are {listing(choices)}. The likelier horse is not always the "
        "better bet: what counts is whether probability times odds is above 1. The payout is "
        "linear in π, so only the posterior mean matters here. Under a utility that fears losses, "
        "the posterior's spread would matter too.",
    )


def _payouts(on_a: float, on_b: float) -> dict[str, Any]:
    return {"bet A": lambda p: on_a * p, "bet B": lambda p: on_b * (1 - p), "no bet": 1.0}
