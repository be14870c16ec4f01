"""A twin as an object: printed, plotted, pickled, stored, and used as a reference again."""

import json
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayestwin as bt
from bayestwin.errors import InputError

X = np.array([[1, 1.0], [1, 2.0], [1, 3.0], [1, 4.0], [1, 5.0]])
Y = np.array([1.1, 1.9, 3.2, 3.8, 5.3])
# The posterior of a regression with unit noise and priors of sd 2.
COVARIANCE = np.linalg.inv(X.T @ X + np.eye(2) / 4)
MEAN, SD = COVARIANCE @ X.T @ Y, np.sqrt(np.diag(COVARIANCE))


def line(y=Y, prior_sd=2.0):
    with pm.Model(coords={"term": ["const", "slope"]}) as model:
        b = pm.Normal("b", 0, prior_sd, dims="term")
        pm.Normal("y", pm.Deterministic("fitted", X @ b), 1, observed=y)
    return model


def draws(covariance=COVARIANCE, shift=0.0, y=None):
    b = np.random.default_rng(1).multivariate_normal(MEAN + shift * SD, covariance, (4, 1000))
    groups = {
        "posterior": xr.Dataset({"b": (("chain", "draw", "term"), b)}, {"term": ["const", "slope"]})
    }
    return xr.DataTree.from_dict(
        groups | ({} if y is None else {"observed_data": xr.Dataset({"y": ("row", y)})})
    )


@pytest.fixture(scope="module")
def twin():
    return bt.derive(line())


@pytest.fixture(scope="module")
def file(twin, tmp_path_factory):
    return twin.save(tmp_path_factory.mktemp("stored") / "line.json")


def test_it_prints_its_figures_with_the_digits_of_a_paper(twin):
    ends = stats.norm(MEAN[1], SD[1]).interval(0.95)
    row = ["b[slope]", *(f"{each:.3f}" for each in (MEAN[1], SD[1], *ends))]
    assert row in [text.split() for text in repr(twin).splitlines()]
    assert repr(twin).startswith("Exact twin: n = 5, log evidence = −")
    assert f">{ends[1]:.3f}<" in twin._repr_html_()


def test_a_vector_has_arrays_and_a_row_for_each_element(twin):
    assert twin.posterior["b"].mean == pytest.approx(MEAN, abs=1e-6)
    assert twin.posterior["fitted"].mean == pytest.approx(X @ MEAN, abs=2e-3)
    table = twin.summary()
    assert list(table.index) == ["b[const]", "b[slope]"]
    assert list(table.columns) == ["mean", "sd", "lower", "upper"]
    assert table["sd"].to_numpy() == pytest.approx(SD, rel=1e-5)
    assert len(twin.summary("fitted")) == 5
    with pytest.raises(KeyError):
        twin.posterior["c"]


def test_its_plot_has_the_density_and_the_draws(twin):
    figure = twin.plot(draws(), "b[slope]")
    (axes,) = figure.axes
    x, density = axes.lines[0].get_data()
    assert density == pytest.approx(stats.norm.pdf(x, MEAN[1], SD[1]), abs=0.02)
    assert [text.get_text() for text in figure.legends[0].texts][::2] == ["exact twin", "draws"]
    plt.close(figure)


def test_a_pickled_twin_still_samples(twin):
    again = pickle.loads(pickle.dumps(twin))
    assert repr(again) == repr(twin)
    assert again.sample(5, seed=1).identical(twin.sample(5, seed=1))


def test_a_stored_twin_judges_draws_and_their_dependence_without_the_model(twin, file):
    loaded = bt.load(file)
    assert repr(pickle.loads(pickle.dumps(loaded))) == repr(twin)
    assert loaded.save(file.with_name("again.json")).read_bytes() == file.read_bytes()
    fits = draws(y=Y), draws(shift=0.5), draws(np.diag(SD**2))
    verdicts = [bt.validate(reference=file, draws=fit).verdict for fit in fits]
    assert verdicts == ["pass", "fail", "fail"]


def test_a_twin_of_another_model_or_other_data_passes_nothing(file):
    """The draws match the twin, so only its memory of the model can tell."""
    other = Y + np.array([0, 0, 0.3, 0, 0])
    assert bt.validate(line(), file, draws=draws()).verdict == "pass"
    for model, words in ((line(other), "has other data"), (line(prior_sd=3), "another prior")):
        result = bt.validate(model, file, draws=draws())
        assert result.verdict == "fail"
        assert words in str(result)
    result = bt.validate(reference=file, draws=draws(y=other))
    assert result.verdict == "inconclusive"
    assert "other values of y" in str(result)
    with pytest.raises(InputError, match="the twin is not of this model"):
        bt.compare(line(other), file, draws={"mine": draws()})


def test_the_command_stores_a_twin_that_reference_takes(command):
    model = "import pymc as pm\nwith pm.Model() as model:\n    "
    Path("m.py").write_text(model + "pm.Poisson('y', pm.Gamma('rate', 2, 1), observed=[3, 1])")
    rate = np.random.default_rng(1).gamma(6, 1 / 3, (4, 1000))
    fit = xr.DataTree.from_dict({"posterior": xr.Dataset({"rate": (("chain", "draw"), rate)})})
    fit.to_netcdf("fit.nc", engine="h5netcdf")
    assert command("derive m.py --out stored").code == 0
    assert bt.load("stored").posterior["rate"].mean == pytest.approx(2, abs=1e-3)
    for arguments in ("--reference stored", "m.py --reference stored/twin.json"):
        ran = command(f"validate {arguments} --draws fit.nc")
        assert (ran.code, "stored from m.py" in ran.out) == (0, True)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda stored: stored.update(format_version=2), "newer than this bayestwin"),
        (lambda stored: stored["tables"].pop("b[slope]"), "not those of its posterior"),
        (lambda stored: stored["tables"]["b[slope]"]["x"].reverse(), "not a distribution"),
        (lambda stored: stored["dependence"]["names"].pop(), "does not fit together"),
    ],
)
def test_a_damaged_twin_is_refused(file, tmp_path, damage, words):
    damage(stored := json.loads(file.read_bytes()))
    (tmp_path / "twin.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=words):
        bt.validate(reference=tmp_path / "twin.json", draws=draws())


def test_the_order_of_keys_does_not_matter(file, tmp_path):
    stored = json.loads(file.read_bytes(), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    (tmp_path / "reversed.json").write_text(json.dumps(stored, indent=8))
    assert bt.load(tmp_path / "reversed.json").posterior["b"].mean == pytest.approx(MEAN, abs=1e-6)
    assert bt.validate(reference=tmp_path / "reversed.json", draws=draws()).verdict == "pass"


def test_saving_replaces_no_file_of_the_user(twin, tmp_path):
    (tmp_path / "data.json").write_text('{"y": [1]}')
    with pytest.raises(InputError, match="not written by bayestwin"):
        twin.save(tmp_path / "data.json")


def test_the_stored_sample_of_format_1_opens_whole_and_judges(tmp_path):
    """It stands for users' files, so never make it again. It is of `line()`."""
    sample = Path(__file__).parents[1] / "results" / "format-1" / "twin.json"
    loaded = bt.load(sample)
    assert loaded.posterior["b"].mean == pytest.approx(MEAN, abs=1e-6)
    stored, again = (json.loads(each.read_bytes()) for each in (sample, loaded.save(tmp_path)))
    assert stored.items() <= again.items()
    assert bt.validate(line(), sample, draws=draws()).verdict == "pass"
    assert bt.validate(reference=sample, draws=draws(np.diag(SD**2))).verdict == "fail"
    bt.testing.assert_unchanged(line(), sample)


def test_a_weighted_twin_is_never_called_exact():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(150, 14))
    with pm.Model() as model:
        b = pm.Normal("b", 0, 0.3, shape=14)
        pm.Bernoulli("y", logit_p=design @ b, observed=rng.random(150) < 0.5)
    twin = bt.derive(model, precision=0.02)
    fit = twin.sample(1000, seed=1)
    results = (
        twin,
        bt.validate(model, twin, draws=fit),
        bt.compare(model, twin, draws={"mine": fit}),
        bt.evidence(model),
    )
    for text in (" ".join(str(each).lower().split()) for each in results):
        assert "weighted twin" in text
        assert "effective size" in text
        assert "exact" not in text
