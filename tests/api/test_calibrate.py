import json
from pathlib import Path

import numpy as np
import pytest
from planted import EXACT
from scipy import stats

from bayestwin.execution.seeds import derive_seed
from bayestwin.reference import as_reference
from bayestwin.validation.calibration.chains import EXACT_CHAINS
from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import StageRule
from bayestwin.validation.suites import case_named


@pytest.mark.parametrize("source", EXACT_CHAINS)
def test_awkward_chains_keep_the_exact_distribution(source):
    # The last draws of many chains are independent of one another.
    last = EXACT_CHAINS[source](as_reference(EXACT), 2000, 60, np.random.default_rng(0))[:, -1]
    for column, marginal in zip(last.T, EXACT.marginals.values(), strict=True):
        assert stats.kstest(column, marginal.cdf).pvalue > 1e-4


def test_calibrate_gives_rates_with_intervals_as_a_table_and_a_plot(command):
    ran = command(
        "calibrate sleep-zero-mean --sampler none --replicates 4 --fault-size 0.01 --fault-size 2"
        " --jobs 1 --json"
    )
    found = json.loads(ran.out)
    failed = {(row["fault"], row["size"]): row["failed"] for row in found["detection"]}
    assert [each["count"] for each in failed.values()] == [0, 4, 0, 4]
    assert failed["shift", 0.2]["lower"] == pytest.approx(0.025 ** (1 / 4))
    assert {row["source"] for row in found["false_alarms"]} == set(EXACT_CHAINS)
    assert "image/svg+xml" in Path("bayestwin-report/calibration.html").read_text()


@pytest.mark.parametrize(("name", "replicate"), [("sleep-zero-mean", 142), ("sleep-gaussian", 104)])
def test_a_right_chain_that_met_its_slow_tail_too_seldom_is_not_rejected(name, replicate):
    """A t with ESS/6 degrees of freedom rejects these two, of 400 such chains, at 0.1%."""
    source, reference = "exact, heavy-tailed", as_reference(case_named(name).reference)
    rng = np.random.default_rng(derive_seed(0, name, source, replicate, 0))
    test = PosteriorTest(reference, "", 0.1, StageRule.single(1e-3))
    assert 1e-3 < test.assess(EXACT_CHAINS[source](reference, 4, 2500, rng)).smallest_p_value < 0.05
