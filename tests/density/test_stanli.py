"""Without CmdStan, stanli gives a Stan program's posterior and no evidence."""

import pickle

import numpy as np
import pytest
from density import ports

import bayestwin as bt

pytest.importorskip("stanli")


@pytest.fixture(autouse=True)
def without_cmdstan(monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "absent"))


def test_the_posterior_is_that_of_the_pymc_port():
    density, port = pickle.loads(pickle.dumps(ports.in_stan())), ports.in_pymc()
    U = np.random.default_rng(0).normal(size=(5, 4))
    values = density.constrain(U)
    np.testing.assert_allclose(density.unconstrain(values), U)
    log_p, gradient = density.log_density_and_gradient(U)
    # log lam is −2 log sigma, which is a constant Jacobian.
    expected, slopes = port.log_density_and_gradient(port.unconstrain(values))
    assert np.ptp(log_p - expected) < 1e-9
    np.testing.assert_allclose(gradient, slopes * [-2, 1, 1, 1])
    assert "CmdStan was not found" in density.why_not("constants")


def test_a_fit_is_judged():
    fit = ports.exact().sample(1000, seed=0)
    (case,) = bt.validate(ports.in_stan(), ports.exact(), draws=fit, progress=False).cases
    assert {check.kind for check in case.checks if check.verdict == "pass"} >= {
        "identity",
        "posterior",
    }


def test_a_rejected_point_spoils_no_other_and_nothing_is_printed(tmp_path, capfd):
    (path := tmp_path / "m.stan").write_text(
        "data { real low; } parameters { real<lower=low> x; matrix[2, 3] m; }"
        'model { print(x); if (x > 1) reject("no"); x ~ std_normal(); }'
    )
    density = bt.StanDensity(path, {"low": -np.inf})
    U = np.outer([-1, 2, 0], np.arange(1.0, 8))
    assert density.log_density(U).tolist() == [-0.5, -np.inf, 0]
    assert density.constrain(U)["m"][1].tolist() == [[4, 8, 12], [6, 10, 14]]
    assert capfd.readouterr().out == ""
