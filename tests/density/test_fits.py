"""Every command reads a fit by its names and labels, from memory or from a file."""

import json
import zipfile

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayestwin as bt
from bayestwin.data.draws import read_draws
from bayestwin.density.languages import density_of
from bayestwin.validation.audit.draws import AuditDraws

LABELS, Y = ["west", "east", "north"], np.array([3.0, -2.0, 0.5])
LOG_EVIDENCE = stats.norm(0, 2**0.5).logpdf(Y).sum()


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"site": LABELS}) as made:
        pm.Normal("y", pm.Normal("m", dims="site"), observed=Y)
    return made


def sorted_fit():
    """Exact draws with sorted labels. Chain 1, which diverged, is gone from the posterior alone."""
    m = Y / 2 + 0.5**0.5 * np.random.default_rng(0).normal(size=(4, 500, 3))
    index = {"chain": range(4), "draw": range(500)}
    posterior = xr.Dataset({"m": (("chain", "draw", "site"), m)}, index | {"site": LABELS})
    diverging = np.broadcast_to(np.arange(4)[:, None] == 1, (4, 500))
    stats = xr.Dataset({"diverging": (("chain", "draw"), diverging)}, index)
    posterior = posterior.sortby("site").sel(chain=[0, 2, 3]).transpose("site", "draw", "chain")
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats})


@pytest.mark.parametrize("is_stored", [False, True])
def test_sorted_labels_and_a_dropped_chain_change_no_answer(model, is_stored, tmp_path):
    fit = sorted_fit()
    if is_stored:
        fit.to_netcdf(fit := tmp_path / "fit.nc", engine="h5netcdf")
    found = bt.bridge(model, fit)
    assert found.log_evidence == pytest.approx(LOG_EVIDENCE, abs=0.03)
    assert (found.diverging, found.warnings) == (0, ())
    exact = {f"m[{site}]": stats.norm(y / 2, 0.5**0.5) for site, y in zip(LABELS, Y, strict=True)}
    assert bt.validate(model, bt.Reference(marginals=exact), draws=fit).verdict == "pass"


def test_an_audit_reads_by_label_too(model):
    found = AuditDraws.of(density_of(model), sorted_fit()["posterior"].to_dataset())
    assert found.arrays["m"].mean(axis=(0, 1)) == pytest.approx(Y / 2, abs=0.06)


def test_chains_that_no_label_pairs_are_refused(model):
    fit = sorted_fit().map_over_datasets(lambda group: group.drop_vars("chain", errors="ignore"))
    with pytest.raises(bt.InputError, match="3 chains in posterior and 4 in sample_stats"):
        bt.bridge(model, fit)


def test_nutpies_zarr_store(model, tmp_path):
    import nutpie

    (folder := tmp_path / "fit").mkdir()
    store = nutpie.zarr_store.LocalStore(str(folder))
    options = {"chains": 2, "draws": 50, "tune": 50, "seed": 0, "progress_bar": False}
    written = nutpie.sample(nutpie.compile_pymc_model(model), zarr_store=store, **options)
    read = read_draws(folder)
    assert read["posterior"]["m"].sel(site="east").values.tolist() == (
        written["posterior"]["m"].values[..., 1].tolist()
    )
    assert read["sample_stats"]["diverging"].shape == (2, 50)


def test_posteriordbs_zipped_draws(tmp_path):
    chains = [{"m[2]": [c, 1.5], "m[1]": [0.5, -c]} for c in (1.0, 2.0)]
    with zipfile.ZipFile(file := tmp_path / "draws.json.zip", "w") as archive:
        archive.writestr("draws.json", json.dumps(chains))
    m = read_draws(file)["posterior"]["m"]
    assert m.values.tolist() == [[[0.5, 1], [-1, 1.5]], [[0.5, 2], [-2, 1.5]]]
    (file := tmp_path / "data.json").write_text('{"N": 3}')
    with pytest.raises(bt.InputError, match="holds no draws"):
        read_draws(file)
