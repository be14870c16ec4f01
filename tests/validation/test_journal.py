import numpy as np
import pymc as pm
import pytest
from planted import EXACT, PRIOR, Y, exact_sampler

import bayestwin as bt
from bayestwin.validation.fingerprint import data_hash, model_hash
from bayestwin.validation.journal import Journal
from bayestwin.validation.workers import Crash, Task, Workers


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
    bt.validate(regression(), reference, **options)
    with pytest.raises(bt.InputError, match=cause):
        bt.validate(regression(**change), reference, **options, resume=True)
