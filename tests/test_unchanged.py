"""`assert_unchanged`: a regression check of the model itself."""

import json

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin.errors import InputError
from bayestwin.testing import Inconclusive, assert_unchanged

GROUP = np.arange(12) // 3
Y = np.array([1.2, 0.7, 1.9, -0.8, -1.5, 0.1, 2.4, 3.0, 1.8, 0.3, -0.2, 0.9])


def groups(group=GROUP, y=Y, prior=1.0, centred=True, name="effect"):
    with pm.Model() as model:
        tau = pm.HalfNormal("tau", prior)
        if centred:
            effect = pm.Normal(name, 0, tau, shape=len(set(group)))
        else:
            effect = pm.Deterministic(name, tau * pm.Normal("z", shape=4))
        pm.Normal("y", effect[group], 1, observed=y)
    return model


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("snapshots") / "new" / "groups.json"
    assert_unchanged(groups(), file, update=True)
    return file


def test_the_file_is_small_and_has_a_line_for_each_element(file):
    text = file.read_text()
    assert json.loads(text)["format_version"] == 1
    assert len(text) < 2000
    (row,) = (line for line in text.splitlines()[:15] if "effect[2]" in line)
    # Each group's mean has the variance tau² + 1/3, and is shrunk by tau² over that.
    tau, means = np.linspace(0, 8, 801), Y.reshape(4, 3).mean(axis=1)
    fits = stats.norm.pdf(means[:, None], 0, np.sqrt(tau**2 + 1 / 3)).prod(axis=0)
    shrunk = means[2] * np.average(tau**2 / (tau**2 + 1 / 3), weights=fits * stats.norm.pdf(tau))
    figures = json.loads(f"{{{row.rstrip(',')}}}")["effect[2]"]
    assert figures["mean"] == pytest.approx(shrunk, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        # The evidence stays the same, as two groups only change places.
        (
            {"group": np.array([1, 0, 2, 3])[GROUP]},
            r"effect\[0\]: the mean went from 0\.\d+ to -0\.",
        ),
        ({"prior": 1.2}, r"tau: the \w+( end)? went from .*, by 0\.\d+ sd"),
        ({"y": np.r_[Y[:-1], 1.4]}, r"effect\[3\]: the mean .*\n(.*\n)*  the log evidence went"),
        ({"name": "a"}, "effect is no longer in the model"),
        ({"group": GROUP.clip(max=2)}, r"effect has lost effect\[3\]"),
    ],
    ids=["index", "prior", "datum", "name", "shape"],
)
def test_a_change_is_named(file, change, words):
    with pytest.raises(AssertionError, match=words):
        assert_unchanged(groups(**change), file)


def test_another_seed_and_a_reparameterisation_either_way_are_no_change(file, tmp_path):
    twin = assert_unchanged(groups(centred=False), file, seed=1)
    assert_unchanged(twin, tmp_path / "offsets.json", update=True)
    assert_unchanged(groups(), tmp_path / "offsets.json", seed=2)


def test_it_never_passes_for_want_of_something_to_compare(file, tmp_path):
    with pytest.raises(AssertionError, match="--bayestwin-update"):
        assert_unchanged(groups(), tmp_path / "absent.json")
    with pytest.raises(AssertionError, match="z is not in the file"):
        assert_unchanged(groups(centred=False), file, var_names="z")
    with pm.Model() as endless:
        pm.Poisson("n", 3)
    with pytest.raises(Inconclusive, match="no twin"):
        assert_unchanged(endless, file)


def test_an_update_replaces_no_file_of_the_user(tmp_path):
    (tmp_path / "data.json").write_text('{"y": [1]}')
    with pytest.raises(InputError, match="not written by bayestwin"):
        assert_unchanged(groups(), tmp_path / "data.json", update=True)


def test_the_option_of_pytest_accepts_a_change(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "groups.json").write_bytes(file.read_bytes())
    (tmp_path / "test_of_a_user.py").write_text("""
import pymc as pm
from bayestwin.testing import assert_unchanged

def test_it():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), observed=[3.0])
    assert_unchanged(model, "groups.json")
""")
    options = ["--disable-plugin-autoload", "-p", "bayestwin", "--bayestwin-update"]
    assert pytest.main(["-q", *options]) == 0
    stored = json.loads((tmp_path / "groups.json").read_bytes())["posterior"]
    assert (list(stored), stored["mu"]["mean"]) == (["mu"], 1.5)
