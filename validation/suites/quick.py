"""The five lecture models. No hyperparameter is 1, where a rate and a scale look alike."""

import numpy as np

from bayestwin import analytic, examples
from bayestwin.data.bases import rbf_basis
from bayestwin.validation.case import Case
from bayestwin.validation.suites.entry import Entry
from bayestwin.validation.twins import twin_case


def sleep_differences() -> np.ndarray:
    sleep = examples.sleep()
    return (sleep["drug2"] - sleep["drug1"]).to_numpy()


def standardised_stack_loss() -> dict[str, object]:
    table = examples.stack_loss()
    table = (table - table.mean()) / table.std()
    X = table[["air", "water", "acid"]].assign(Intercept=1.0)[["Intercept", "air", "water", "acid"]]
    return {"X": X.to_numpy(), "y": table["loss"].to_numpy(), "terms": list(X.columns)}


def _wolf_dice(name: str) -> Case:
    counts = examples.wolf_dice()["white"].to_numpy()
    return twin_case(name, analytic.Dice(alpha=2.5), {"counts": counts})


def _sleep_gaussian(name: str) -> Case:
    return twin_case(name, analytic.Gaussian(), {"y": sleep_differences()})


def _sleep_zero_mean(name: str) -> Case:
    return twin_case(name, analytic.ZeroMeanGaussian(), {"y": sleep_differences()})


def _stack_loss(name: str) -> Case:
    prior = analytic.LinearRegression()
    return twin_case(name, prior, standardised_stack_loss(), form={"centred": False})


def _sine_rbf(name: str) -> Case:
    sine, width = examples.noisy_sine(), 1.2
    x = sine["x"].to_numpy()
    data = {"X": rbf_basis(x, x[::2], width), "y": sine["y"].to_numpy()}
    new_X = rbf_basis(np.array([0.7, 3.3, 7.0]), x[::2], width)
    return twin_case(name, analytic.RBFRegression(alpha=3.0, sigma=0.2), data, new_X=new_X)


ENTRIES = (
    Entry("sine-rbf", "Tipping's 15 noisy sine points, under 8 radial basis functions", _sine_rbf),
    Entry("wolf-dice", "Wolf's 20,000 throws of a white die", _wolf_dice),
    Entry("stack-loss", "Brownlee's stack loss, standardised: non-centred regression", _stack_loss),
    Entry("sleep-gaussian", "Student's sleep differences: unknown mean", _sleep_gaussian),
    Entry("sleep-zero-mean", "Student's sleep differences: mean zero", _sleep_zero_mean),
)
