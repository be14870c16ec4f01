"""The prior of a Stan program is normalised, or there is no evidence and the reason is given."""

from pathlib import Path

import numpy as np
import pytest
from density import ports
from scipy import special, stats

import bayestwin as bt
from bayestwin.density.inspection import inspection_of
from bayestwin.density.observations import comparison_notes
from bayestwin.density.stan.source import StanSource

pytestmark = ports.needs_stan
PROGRAM = Path(__file__).with_name("priors.stan")
Y = np.array([0.4, -1.2, 2.0])


def program(y=Y, **sizes):
    switches = dict.fromkeys(StanSource.read(PROGRAM).info["inputs"], 0)
    return bt.StanDensity(PROGRAM, switches | {"N": len(y), "y": y, **sizes})


def added(density):
    """To the target as Stan computes it."""
    U = density.factors.points[:1]
    return (density.log_density(U) - density.factors.tracer.target(U, ())[0]).item()


@pytest.mark.parametrize(
    ("sizes", "integral"),
    [
        ({"truncated": 3, "normalised": 2, "chain": 30, "missing": 2, "vectors": 40}, 1),
        ({"half": 3}, 1 / 8),
        ({"flat": 2}, 16),
        ({"ordering": 2}, (1 / 8 / 6) ** 2),
        ({"plane": 1}, stats.norm.pdf(0, 0, 2)),
        ({"undeclared": 1}, 1),
        ({"unequal": 1}, stats.norm.cdf(0.5**0.5)),
        ({"circle": 2}, 4 / 3),
        ({"logged": 2}, 1 / 4),
        ({"mixed": 2}, 1),
        ({"custom": 1}, 2),
        ({"nested": 1}, 1 / 2),
    ],
    ids=lambda each: "-".join(each) if isinstance(each, dict) else "",
)
def test_the_integral_of_the_prior_is_taken_out(sizes, integral):
    density = program(**sizes)
    assert density.why_not("constants") is None and density.constant_se < 0.005
    assert added(density) == pytest.approx(-np.log(integral), abs=1e-7 + 5 * density.constant_se)
    assert bool(density.notes) == (integral != 1)


@pytest.mark.parametrize("kind", ["simplexes", "units", "correlations", "covariances"])
def test_the_prior_of_a_constrained_type_integrates_to_one(kind):
    density = program(**{kind: 1})
    assert density.why_not("constants") is None and density.constant_se == 0
    start, proposal = np.full((1, density.size), 0.3), stats.t(4, scale=1.3)
    variance = 0
    total = at_start = density.log_prior_and_likelihood(start)[0].item()
    # The parameters are independent, so each is integrated with the others held.
    for columns in np.split(np.arange(density.size), np.cumsum(density.widths)[:-1]):
        X = proposal.ppf(stats.qmc.Sobol(len(columns), rng=0).random(2048))
        U = np.repeat(start, len(X), axis=0)
        U[:, columns] = X
        log_w = density.factors.tracer.target(U, density.factors.tracer.likelihood)[0] + added(
            density
        )
        log_w = np.nan_to_num(log_w, nan=-np.inf) - at_start - proposal.logpdf(X).sum(axis=1)
        variance += (special.softmax(log_w) ** 2).sum() - 1 / len(X)
        total += special.logsumexp(log_w) - np.log(len(X))
    # A constant that is left out is log 2 or more.
    assert abs(total) < 4 * variance**0.5 < np.log(2)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("moving", "the prior of d is cut off depends on other parameters"),
        ("undefined", "the prior of f is not defined at some values of mu"),
        ("improper", "the prior of h is flat and improper"),
        ("jeffreys", "the prior of j does not settle, so it may be improper"),
        ("twice", "w has two densities"),
        ("above_data", "the bounds of top come from the observed y"),
        ("checked", "the bounds of the transformed parameter bounded cut off"),
    ],
)
def test_there_is_no_evidence_where_the_prior_is_not_known_to_be_right(kind, reason):
    density = program(**{kind: 1})
    assert reason in density.why_not("constants") and added(density) == 0


def test_prior_and_likelihood_are_apart_within_one_statement():
    density, U = program(half=1), np.array([[0.3, -0.2, 0.5]])
    mu, tau, a = U[0, 0], *np.exp(U[0, 1:])
    prior = stats.norm.logpdf(mu) + np.log(2 * tau * stats.t.pdf(tau, 3, 0, 2.5))
    prior += np.log(a * stats.halfcauchy.pdf(a, 0, tau))
    found = np.ravel(density.log_prior_and_likelihood(U))
    np.testing.assert_allclose(found, [prior, stats.norm.logpdf(Y, mu).sum()])
    assert "+0.693 for the bounds of a" in density.notes[0]


def test_two_programs_must_observe_the_same_data():
    assert comparison_notes([("a", program()), ("b", program(half=1))]) == []
    with pytest.raises(bt.InputError, match="observe different data"):
        comparison_notes([("a", program()), ("b", program(y=Y + 1))])


def test_a_generated_quantity_that_is_seldom_random_is_left_out():
    assert [each.name for each in program().derived] == ["lprior", "doubled"]


def test_an_audit_is_given_the_top_level_priors_and_a_long_log_lik():
    inspection = inspection_of(program(half=1, simplexes=1))
    assert inspection.top_level() == ["mu", "tau", "bare", "weights"]
    assert (inspection.centre("mu"), inspection.centre("tau")) == (0, 0)
    values = inspection.density.constrain(np.random.default_rng(0).normal(size=(3, 9)))
    expected = stats.t.logpdf(values["tau"], 3, 0, 2.5)
    np.testing.assert_allclose(inspection.log_prior("tau", values["tau"]), expected)
    expected = stats.dirichlet([1, 2, 3, 4]).logpdf(values["weights"][:, 0].T)
    np.testing.assert_allclose(inspection.log_prior("weights", values["weights"]), expected)
    assert inspection.log_likelihood(values, 3)["log_lik"].shape == (3, 1500)


@pytest.mark.parametrize(
    ("model", "roles"),
    [
        ("m ~ normal(y[1], 1); y ~ normal(m, 1); // m ~ normal(0, 1);", "prior likelihood"),
        ('print(";"); log(y) ~ normal(m, 1); target += -sum(log(y));', "likelihood likelihood"),
        ("m ~ normal(0, 1); y - m ~ normal(0, 1);", "prior likelihood"),
        ("m ~ normal(0, 1); y / m ~ normal(0, 1);", "prior doubtful"),
        ("for (v in y) target += v > 0 ? m : -m;", "doubtful"),
        ("for (v in y) if (v == 0) target += m; else v ~ normal(m, 1);", "likelihood likelihood"),
        ("y ~ normal(m, 1); target += -2 * normal_lccdf(0 | m, 1);", "likelihood likelihood"),
        (
            "m ~ normal(0, 1); y ~ normal(m, 1); target += -normal_lccdf(0 | 0, 1);",
            "prior likelihood prior",
        ),
        ("target += log_mix(0.5, normal_lpdf(m | 0, 1), normal_lpdf(y | m, 1));", "unclassed"),
        ("y ~ normal(m, 1); target += log(2); target += -m^2;", "likelihood doubtful prior"),
        ("y ~ normal(m, 1); for (i in 1:n) target += m;", "likelihood doubtful"),
        ("y ~ normal(m, 1); target += target();", "likelihood unclassed"),
        ("target += reduce_sum(part_lupdf, to_array_1d(y), 1, m);", "likelihood"),
        ("both_lp(y[1]); both_lp(m);", "unclassed"),
    ],
    ids=range(14),
)
def test_statements_are_classed_from_the_text(tmp_path, model, roles):
    (path := tmp_path / "m.stan").write_text(
        "functions { void both_lp(real x) { x ~ std_normal(); }\n"
        "real part_lpdf(array[] real y, int a, int b, real m) {return normal_lupdf(y | m, 1);} }\n"
        f"data {{ vector[2] y; int n; }} parameters {{ real m; }} model {{ {model}\n}}"
    )
    assert " ".join(StanSource.read(path).statements.roles.values()) == roles


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("m ~ normal(0, 1);\n target += 2 * target();", '"target += 2 * target()" (line 2) cannot'),
        ('m ~ normal(0, 1);\n if (m > 9) reject("m");', "the reject on line 2 may cut off"),
    ],
)
def test_the_statement_that_stands_in_the_way_is_named(tmp_path, model, reason):
    (path := tmp_path / "m.stan").write_text(f"parameters {{ real m; }} model {{ {model} }}")
    assert reason in StanSource.read(path).why_no_evidence()


def test_log_densities_and_random_positions_are_followed_into_generated_quantities(tmp_path):
    (path := tmp_path / "m.stan").write_text(
        """data { vector[2] y; } parameters { matrix[2, 2] m; }
        model { to_vector(m) ~ normal(0, 1); }
        generated quantities {
          vector[2] terms;
          for (i in 1:2) terms[i] = log(0.5) + normal_lpdf(y[i] | m[i, i], 1);
          real total = sum(terms);
          vector[2] membership = softmax(terms);
          row_vector[2] first = row(m, 1), any = row(m, categorical_rng(membership));
        }"""
    )
    flow = StanSource.read(path).statements.flow
    assert (flow.summing, flow.random) == ({"terms", "total"}, {"any"})
