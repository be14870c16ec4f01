import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

from bayestwin.engines import EVIDENCE_ENGINES
from bayestwin.engines.base import EngineSettings
from bayestwin.engines.pymc_smc import final_log_evidence
from bayestwin.validation.draws_files import to_netcdf

NAN = np.nan


def ragged(*chains):
    stages = np.empty(len(chains), object)
    stages[:] = chains
    return ("chain",), stages


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ((("chain", "draw"), np.array([[NAN, -1.5], [NAN, -2.5]], object)), [-1.5, -2.5]),
        (ragged([NAN, -1.5], [NAN, NAN, -2.5]), [-1.5, -2.5]),
        ((("chain",), [NAN, NAN, -1.5]), [-1.5]),
    ],
    ids=["equal stages", "unequal stages", "one chain"],
)
def test_each_layout_of_the_stages_is_read(stages, expected):
    groups = {
        "posterior": xr.Dataset({"m": (("chain", "draw"), np.zeros((len(expected), 5)))}),
        "sample_stats": xr.Dataset({"log_marginal_likelihood": stages}),
    }
    assert final_log_evidence(xr.DataTree.from_dict(groups)).tolist() == expected


@pytest.mark.parametrize(("engine", "runs"), [("pymc-imh", 1), ("pymc-mh", 6)])
def test_real_runs_are_read_and_saved(engine, runs):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", 0.0, 1.0), 0.5, observed=2.0)
    found = EVIDENCE_ENGINES[engine].prepare(model, EngineSettings(particles=300))(
        runs=runs, seed=0
    )
    # One run of 300 particles has an sd near 0.15 nats.
    assert found.log_evidence == pytest.approx(
        [stats.norm(0, 1.25**0.5).logpdf(2)] * runs, abs=0.75
    )
    saved = xr.open_datatree(to_netcdf(xr.DataTree.from_dict({"posterior": found.particles})))
    assert saved["posterior"]["m"].shape == (runs, 300)
