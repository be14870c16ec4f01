"""Models that give NUTS no gradient, from a file and in worker processes."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.engines import SAMPLERS
from bayestwin.engines.base import EngineSettings

MODEL = """
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import wrap_py


@wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
def forward(b):
    return np.asarray(2 * b)


with pm.Model() as model:
    pm.Normal("y", forward(pm.Normal("b", 0, 1.5)), 0.7, observed=[1.2, 0.4])
"""


@pytest.fixture
def model_file(tmp_path):
    (tmp_path / "box.py").write_text(MODEL)
    return tmp_path / "box.py"


def test_a_python_function_in_the_graph_reaches_the_workers(model_file):
    result = bt.validate(model_file, jobs=2, progress=False)
    checks = {(check.kind, check.engine): check for check in result.cases[0].checks}
    exact = stats.multivariate_normal(cov=3.0**2 + 0.7**2 * np.eye(2)).logpdf([1.2, 0.4])
    assert checks["evidence", "smc"].reference == pytest.approx(exact, abs=1e-3)
    assert checks["posterior", "pymc"].verdict == result.verdict == "pass"


def test_pymc_samples_a_model_in_which_nothing_gets_nuts():
    with pm.Model() as model:
        pm.Bernoulli("coin", 0.3)
    fit = SAMPLERS["pymc"].prepare(model, EngineSettings(tune=100))(draws=1000, chains=2, seed=0)
    # Four standard errors of 2,000 independent draws.
    assert fit["posterior"]["coin"].mean() == pytest.approx(0.3, abs=4 * np.sqrt(0.21 / 2000))
