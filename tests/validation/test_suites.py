"""Every built-in case can be built, and its model and its reference are one model."""

import pickle

import numpy as np
import pytest
from numpy.random import default_rng
from planted import checks
from scipy import stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.derivation import derive
from bayestwin.validation.case import built
from bayestwin.validation.references.given import reference_of
from bayestwin.validation.suites import CASES, SUITES, applied, case_named, suite_named

DRAWS = 500_000
# The quick suite proves its own identities, with its engines.
FULL = [
    e.name for e in SUITES["full"].entries if e not in (*SUITES["quick"].entries, *applied.ENTRIES)
]
# A mixture over models and a step function have no posterior density in closed form.
WITHOUT_DENSITY = ["averaged-polynomials", *(f"decoding-{number}" for number in range(1, 5))]


@pytest.mark.parametrize("name", WITHOUT_DENSITY)
def test_a_case_without_an_identity_integrates_to_its_evidence(name):
    case = case_named(name)
    assert reference_of(case).logpdf is None
    density = density_of(built(case.model))
    _, likelihood = density.log_prior_and_likelihood(density.draw_prior(DRAWS, default_rng(0)))
    ratio = np.exp(likelihood - case.reference.log_evidence)
    assert stats.sem(ratio) < 0.1
    assert ratio.mean() == pytest.approx(1, abs=4 * stats.sem(ratio))


@pytest.mark.parametrize("name", [name for name in FULL if name not in WITHOUT_DENSITY])
def test_the_identity_of_each_case_in_full(name):
    assert checks(name)["identity"].verdict == "pass"


WEIGHTED = ["many-coefficients", "count-level", "crossed-choices"]


@pytest.mark.parametrize("name", WEIGHTED)
def test_each_weighted_case_has_a_twin(name):
    twin = bt.derive(built(case_named(name).model), precision=0.02, progress=False)
    assert (twin.steps[-1].rule, twin.se <= 0.02) == ("importance", True)


@pytest.mark.parametrize("name", [e.name for e in applied.ENTRIES if e.name not in WEIGHTED])
def test_each_case_without_a_reference_is_derived_and_passes_its_guard(name):
    assert derive(density_of(built(case_named(name).model))).se < 1e-3


@pytest.mark.compatibility
def test_a_dirichlet_is_not_taken_for_single_precision():
    assert checks("wolf-dice")["identity"].verdict == "pass"


def test_built_in_cases_declare_known_failures_check_by_check():
    kinds = {key.partition(":")[2] for entry in CASES.values() for key in entry.known}
    assert kinds == {"diagnostics", "posterior", "evidence"}


def test_full_runs_no_approximation_and_no_sampler_of_another_language():
    named = {sampler for case in suite_named("full") for sampler in case.sampler or ()}
    assert named - {"none"} == {"nutpie", "pymc", "metropolis", "slice", "numpyro"}


@pytest.mark.parametrize("name", ["semi-conjugate", "eight-schools-centred"])
def test_a_workers_copy_of_a_reference_has_the_same_moments_to_the_last_digit(name):
    reference = case_named(name).reference
    here, there = reference.marginals, pickle.loads(pickle.dumps(reference.marginals))
    assert [(m.mean(), m.std()) for m in here.values()] == [
        (m.mean(), m.std()) for m in there.values()
    ]


def test_a_search_that_runs_out_of_possible_starts_takes_more():
    case = case_named("decoding-2")
    twin = bt.derive(built(case.model), progress=False)
    assert twin.log_evidence == pytest.approx(case.reference.log_evidence, abs=4 * twin.se + 1e-4)
