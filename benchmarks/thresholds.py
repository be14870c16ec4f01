"""How often one stage rejects right results, and how often it passes a fault at the tolerance.

Short chains of few parameters are the hard case: the ESS is noisy and Bonferroni has no slack.

Usage: python benchmarks/thresholds.py [REPLICATES]
"""

import sys
from collections.abc import Iterable

import numpy as np
from scipy import stats

from bayestwin import analytic
from bayestwin.integration.tables import Tabulated
from bayestwin.reference import Reference, as_reference
from bayestwin.validation.calibration.chains import EXACT_CHAINS
from bayestwin.validation.calibration.measure import rate
from bayestwin.validation.checks.diagnostics import check_diagnostics
from bayestwin.validation.checks.evidence import EvidenceTest
from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import MIN_ESS, Assessment, StageRule

LEVELS = (0.05, 0.01, 1e-3)
RULE = StageRule.single(1e-3)
# Student's t with 3.4 degrees of freedom for mu, which has no fourth moment.
REFERENCE = as_reference(analytic.Gaussian().fit([0.4]))


def cell(count: int, trials: int) -> str:
    found = rate(count, trials)
    return f"{found.rate:.3%} ({found.lower:.3%}–{found.upper:.3%})"


def show(source: str, p_values: list[float]) -> None:
    cells = [cell(sum(p < level for p in p_values), len(p_values)) for level in LEVELS]
    print(f"| {source} | {len(p_values):,} | {' | '.join(cells)} |", flush=True)


def p_values_of(assessments: Iterable[Assessment]) -> list[float]:
    judged = (each for each in assessments if each.impossible or not each.warning)
    return [0.0 if each.impossible else each.smallest_p_value for each in judged]


def as_supplied(reference: Reference, draws: np.ndarray) -> Assessment | None:
    """None below an ESS of 400, where no rate of false alarms is promised."""
    diagnostics = check_diagnostics(draws, reference.parameters, engine="", tolerance=0.3)
    test = PosteriorTest(reference, "", 0.3, RULE, diagnostics=diagnostics)
    return test.assess(draws) if diagnostics.ess >= MIN_ESS else None


def table_of(size: int, rng: np.random.Generator) -> Reference:
    columns = EXACT_CHAINS["exact, independent"](REFERENCE, 1, size, rng)[0].T
    tables = (Tabulated.of_points(x, np.full(size, 1 / size), cells=256) for x in columns)
    marginals = dict(zip(REFERENCE.parameters, tables, strict=True))
    return Reference(marginals=marginals, effective_size=size)


def false_alarms(replicates: int) -> None:
    rng = np.random.default_rng(0)
    print(f"| Source | Judged | {' | '.join(f'At {level:.1%}' for level in LEVELS)} |")
    test = PosteriorTest(REFERENCE, "", 0.1, RULE)
    for source, make in EXACT_CHAINS.items():
        draws = 1500 if "sticky" in source else 1000
        assessments = (test.assess(make(REFERENCE, 4, draws, rng)) for _ in range(replicates))
        show(f"{source}, 4 × {draws:,}", p_values_of(assessments))
    for source, make in EXACT_CHAINS.items():
        draws = 1500 if "sticky" in source else 1000
        fits = (make(REFERENCE, 4, draws, rng) for _ in range(replicates))
        judged = (found for x in fits if (found := as_supplied(REFERENCE, x)))
        show(f"{source}, 4 × {draws:,}, supplied", p_values_of(judged))
    # Each reference is a new table, of as many draws as a weighted twin has at least.
    assessments = (
        as_supplied(
            table_of(5000, rng), EXACT_CHAINS["exact, independent"](REFERENCE, 4, 5000, rng)
        )
        for _ in range(replicates)
    )
    show("exact, 4 × 5,000, against a table of 5,000", p_values_of(assessments))
    evidence = EvidenceTest(0.0, "", 0.5, RULE)
    for sd in (0.1, 0.5):
        # Unbiased on the Z scale, as SMC is.
        runs = rng.normal(-(sd**2) / 2, sd, (replicates, 8))
        show(f"8 evidence runs, sd {sd}", [evidence.assess(r).smallest_p_value for r in runs])


def wrong_passes(replicates: int) -> None:
    """A fault as large as the tolerance, in draws that are only just enough for a pass."""
    rng = np.random.default_rng(0)
    print(
        "\n| Independent draws | Tolerance | Passes if right | If shifted | If wide | If narrow |"
    )
    for name, exact, tolerance, draws in (
        ("Normal", stats.norm(), 0.1, 500),
        ("Normal", stats.norm(), 0.1, 1000),
        ("Normal", stats.norm(), 0.3, 110),
        ("Exponential", stats.expon(), 0.1, 2500),
        ("Gamma(0.5)", stats.gamma(0.5), 0.1, 2500),
        ("Gamma(0.5)", stats.gamma(0.5), 0.3, 500),
        ("Cauchy", stats.cauchy(), 0.3, 500),
    ):
        test = PosteriorTest(Reference(marginals={"x": exact}), "", tolerance, RULE)
        # Without an sd, the unit is half the width of the central 68% interval.
        unit = exact.std() if np.isfinite(exact.std()) else np.ptp(exact.interval(0.6827)) / 2
        cells = []
        for shift, scale in ((0, 1), (unit, 1), (0, 1 + tolerance / 2), (0, 1 - tolerance / 2)):
            right = (exact.rvs((4, draws, 1), random_state=rng) for _ in range(replicates))
            passes = sum(test.assess(shift * tolerance + scale * x).passes for x in right)
            cells.append(f"{passes / replicates:.1%}")
        print(f"| {name}, 4 × {draws:,} | {tolerance} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for measure in (false_alarms, wrong_passes):
        measure(int(sys.argv[1]) if sys.argv[1:] else 10_000)
