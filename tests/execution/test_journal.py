import logging

import numpy as np
import pymc as pm
import pytest
from planted import EXACT, PRIOR, Y, exact_sampler

import bayestwin as bt
from bayestwin.engines.choice import samplers_from
from bayestwin.execution.journal import Journal
from bayestwin.execution.workers import Crash, Task, Workers
from bayestwin.validation.fingerprint import data_hash, digest, model_hash
from bayestwin.validation.model_file import load_cases


def regression(x=(0.5, 1.5, 3.0), y=(1.0, 2.0, 2.5), sd=2.0, prior=pm.Normal, **traits):
    with pm.Model() as model:
        pm.Normal("y", prior("b", 0.5, sd, **traits) * np.array(x), 0.7, observed=y)
    return model


@pytest.mark.parametrize(
    ("change", "is_data"),
    [
        ({"y": (1.0, 2.0, 2.5000001)}, True),
        ({"x": (0.5, 1.5, 3.0000001)}, True),
        ({"sd": 2.0000001}, False),
        ({"prior": pm.Laplace}, False),
        ({"initval": 0.3}, False),
    ],
)
def test_hashes_tell_a_change_of_data_from_one_of_model(change, is_data):
    assert model_hash(regression()) == model_hash(regression()) != model_hash(regression(**change))
    assert (data_hash(regression(**change)) != data_hash(regression())) == is_data


def test_only_what_is_missing_or_crashed_runs_again(tmp_path):
    ran, broken = [], {2}

    def work(number):
        ran.append(number)
        return 1 / (number not in broken) * number

    def run(count, resume):
        tasks = [Task((str(n),), lambda n=n: work(n)) for n in range(count)]
        journal = Journal(tmp_path, {"data": "the same"}, resume=resume)
        return {task.key[0]: result for task, result in journal.run(Workers(), tasks, float)}

    assert isinstance(run(4, resume=False)["2"], Crash)
    broken.clear()
    assert run(5, resume=True) == {str(n): n for n in range(5)}
    assert ran == [0, 1, 2, 3, 2, 4]
    run(1, resume=False)
    assert ran[6:] == [0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "the settings changed"),
        ({"sampler": exact_sampler(fault=dict)}, "the settings changed"),
        ({"reference": bt.analytic.Gaussian(**PRIOR).fit(Y[1:])}, "the reference changed"),
    ],
)
def test_resuming_refuses_a_changed_run(tmp_path, change, cause):
    options = {"reference": EXACT, "sampler": exact_sampler(), "out": tmp_path, "progress": False}
    first = bt.validate(**options)
    with pytest.raises(bt.InputError, match=cause):
        bt.validate(**options | change, resume=True)
    # Speeds are measured afresh by any run that samples, so equality shows that this one did not.
    assert bt.validate(**options, resume=True).cases == first.cases


@pytest.mark.parametrize(
    ("change", "cause"), [({"y": (1.0, 2.0, 9.0)}, "the data and"), ({"sd": 3.0}, ": the model ch")]
)
def test_resuming_refuses_other_data_or_another_model(tmp_path, change, cause):
    from types import SimpleNamespace

    options = {"log_evidence": (-3.0, 0.1), "out": tmp_path, "progress": False}
    reference = SimpleNamespace(log_evidence=-3.0)
    bt.validate(regression(), reference, **options, resume=True)
    with pytest.raises(bt.InputError, match=cause):
        bt.validate(regression(**change), reference, **options, resume=True)


HELPER = """
import logging

import numba

log = logging.getLogger(__name__)
SCALE = 1.25


@numba.njit
def widened(x):
    return x * SCALE


def step(x, depth=8):
    log.debug("step")
    return step(x, depth - 1) if depth else widened(x)
"""
OWN_CODE = """
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import wrap_py
from pytensor.graph import Op

import bayestwin as bt
import helper

SHIFTS = np.array([0.125, 0.5])


class Base:
    RATE = 0.375

    @staticmethod
    def move(x):
        return helper.step(x) + 0.625


class Sampler(Base):
    def __init__(self):
        self._size = 0.75

    def run(self, model, *, draws, chains, seed):
        return {"b": [self.move(self._size * self.RATE + SHIFTS[0]) for _ in range(draws)]}


class Square(Op):
    itypes = otypes = (pt.dscalar,)

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(inputs[0] ** 2.5)


@wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
def forward(b):
    return np.asarray(3.5 * b * len(model.free_RVs))


def random(rng, size):
    return rng.normal(0, 4.5, size)


with pm.Model() as model:
    b = pm.CustomDist("b", logp=lambda value: -(value**2), random=random)
    pm.Normal("y", Square()(forward(b)), observed=[1.0, 2.0])

cases = [bt.Case("own", model, sampler=[Sampler().run])]
"""


@pytest.mark.parametrize(
    ("constant", "is_model"),
    [(each, False) for each in ("1.25", "0.125", "0.375", "0.625", "0.75")]
    + [(each, True) for each in ("2.5", "3.5", "4.5")],
)
def test_hashes_follow_the_users_code(tmp_path, constant, is_model):
    def hashes(folder, new):
        (tmp_path / folder).mkdir()
        for name, text in {"helper.py": HELPER, "own.py": OWN_CODE}.items():
            (tmp_path / folder / name).write_text(text.replace(constant, new))
        (case,) = load_cases(tmp_path / folder / "own.py")
        return model_hash(case.model), digest(samplers_from(case.sampler))

    first = hashes("first", constant)
    logging.getLogger(f"made.between.runs.{constant}")
    assert hashes("again", constant) == first
    model, sampler = hashes("changed", "9.0")
    assert (model != first[0], sampler != first[1]) == (is_model, not is_model)


def test_a_task_that_read_a_file_runs_again_when_the_file_has_changed(tmp_path):
    def sampler(model, **sizes):
        shift = float(np.loadtxt(tmp_path / "shift.txt"))
        return exact_sampler(fault=lambda d: d | {"mu": d["mu"] + shift})(model, **sizes)

    options = {"reference": EXACT, "sampler": sampler, "out": tmp_path / "out", "progress": False}
    (tmp_path / "shift.txt").write_text("0")
    first = bt.validate(**options)
    assert first.verdict == "pass"
    assert bt.validate(**options, resume=True).cases == first.cases
    (tmp_path / "shift.txt").write_text("1")
    assert bt.validate(**options, resume=True).verdict == "fail"


READS_A_FILE = """
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import wrap_py

TABLE = Path(__file__).with_name("table.txt")


@wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
def looked_up(b):
    return b * np.loadtxt(TABLE)


def model():
    with pm.Model() as built:
        b = pm.Normal("b")
        {}
    return built
"""


@pytest.mark.parametrize(
    "use",
    [
        "pm.Normal('y', b, observed=np.loadtxt(TABLE))",
        "pm.Normal('y', b * pm.Data('x', np.loadtxt(TABLE)), observed=1.0)",
        "pm.Potential('penalty', -b**2 * float(np.loadtxt(TABLE)))",
        "pm.Deterministic('scaled', b * float(np.loadtxt(TABLE)))",
        "pm.Normal('y', looked_up(b), observed=1.0)",
    ],
)
def test_resuming_refuses_a_model_that_holds_other_numbers_from_a_file(tmp_path, use):
    (tmp_path / "model.py").write_text(READS_A_FILE.format(use))

    def run(number, **more):
        (tmp_path / "table.txt").write_text(number)
        options = {"log_evidence": (-3.0, 0.1), "out": tmp_path / "out", "progress": False}
        bt.validate(tmp_path / "model.py", bt.Reference(log_evidence=-3.0), **options, **more)

    run("1.5")
    run("1.5", resume=True)
    with pytest.raises(bt.InputError, match="model changed"):
        run("2.5", resume=True)
