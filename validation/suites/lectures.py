"""The lectures' worked examples: a case for each posterior, evidence and predictive in them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayestwin import analytic, examples
from bayestwin.data.bases import polynomial_basis, rbf_basis
from bayestwin.validation.case import Case, Prediction
from bayestwin.validation.suites.entry import Entry, wrong_particles
from bayestwin.validation.twins import Twin, twin_case

type Basis = Callable[[np.ndarray], np.ndarray]

MESSAGE = "0011110011"
# Tipping gives no width for his basis functions.
WIDTH = 1.2
GROWING_SIZES = (2, 10, 100)
# The columns of `xor_terms`, as powers of x1 and x2, from the simplest.
_XOR_POWERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
XOR_PRIOR_SD = 3.0


def sine() -> tuple[np.ndarray, np.ndarray]:
    """Tipping's 15 points."""
    table = examples.noisy_sine()
    return table["x"].to_numpy(), table["y"].to_numpy()


def bumps(x: np.ndarray, width: float = WIDTH) -> np.ndarray:
    """One radial basis function on each of those points."""
    return rbf_basis(x, sine()[0], width)


def powers(x: np.ndarray, degree: int = 3) -> np.ndarray:
    """Powers of the sine's input, once it is centred and of about unit scale."""
    return polynomial_basis((x - np.pi) / 2, degree)


def line(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of one long sample about a straight line."""
    x, noise = np.random.default_rng(2).normal(size=(rows, 2)).T
    return x, 0.5 + 0.8 * x + 0.7 * noise


def bend() -> tuple[np.ndarray, np.ndarray]:
    """Twelve points on a curve too gentle to rule out a straight line."""
    x = np.linspace(-1.5, 1.5, 12)
    return x, 0.3 + 0.6 * x + 0.5 * x**2 + np.random.default_rng(4).normal(0, 0.5, len(x))


def evenings() -> np.ndarray:
    """Counts of each face of a loaded die, on three evenings."""
    return np.random.default_rng(3).multinomial([10, 40, 150], np.array([2, 3, 3, 3, 3, 6]) / 20)


def xor_terms(size: int) -> dict[str, Any]:
    """The XOR data under the first `size` monomials, each but the constant with an sd of 1."""
    table, chosen = examples.xor(), _XOR_POWERS[:size]
    X = np.column_stack([table["x1"] ** i * table["x2"] ** j for i, j in chosen])
    X[:, 1:] /= X[:, 1:].std(axis=0)
    terms = [":".join(["x1"] * i + ["x2"] * j) or "Intercept" for i, j in chosen]
    return {"X": X, "y": table["y"].to_numpy(), "terms": terms}


def _in_parts(
    name: str, prior: Any, pooled: Mapping[str, Any], parts: Sequence[np.ndarray]
) -> Case:
    """The twin sees all of the data at once, and the closed form one part after another."""
    case, exact = twin_case(name, prior, pooled), prior.fit(parts[0])
    for part in parts[1:]:
        exact = exact.update(part)
    assert case.prediction is not None
    prediction = replace(case.prediction, reference=exact.predictive())
    return replace(case, reference=exact, prediction=prediction)


def _updated_dice(name: str) -> Case:
    counts = evenings()
    return _in_parts(name, analytic.Dice(alpha=2.0), {"counts": counts.sum(axis=0)}, list(counts))


def _growing_gaussian(name: str) -> Case:
    y = np.random.default_rng(7).normal(1.0, 0.7, GROWING_SIZES[-1])
    parts = [y[start:stop] for start, stop in pairwise((0, *GROWING_SIZES))]
    return _in_parts(name, analytic.Gaussian(), {"y": y}, parts)


def _horse_races(name: str) -> Case:
    data = {"counts": np.array([12, 4]), "faces": ["A", "B"]}
    return twin_case(name, analytic.Dice(alpha=2.0), data)


def _averaged_polynomials(name: str) -> Case:
    (x, y), subsets = bend(), [tuple(range(degree + 1)) for degree in (1, 2, 3)]
    data, new_X = {"X": polynomial_basis(x, 3), "y": y}, polynomial_basis([0.0, 1.5, 2.5], 3)
    exact = analytic.AveragedRegression(subsets=subsets).fit(**data)
    twin = Twin("AveragedRegression", {"subsets": subsets}, data)
    predicting = partial(_averaged_predictions, subsets, data, new_X)
    return Case(name, twin, exact, prediction=Prediction(predicting, exact.predictive(new_X)))


def _averaged_predictions(subsets: Any, data: Mapping[str, Any], new_X: np.ndarray) -> Any:
    from bayestwin.models import AveragedRegression

    return AveragedRegression(subsets=subsets).build_predictive(**data, new_X=new_X)


def _sine_phase(name: str) -> Case:
    table = examples.noisy_sine(40, sd=0.7, phase=np.pi / 2, seed=1)
    data = {"x": table["x"].to_numpy(), "y": table["y"].to_numpy()}
    return twin_case(name, analytic.PhaseDetection(), data)


def _five_point_line(name: str) -> Case:
    x, y = line(5)
    data = {"X": polynomial_basis(x, 1), "y": y, "terms": ["Intercept", "x"]}
    new_X = polynomial_basis([0.0, 3.0], 1)
    return twin_case(name, analytic.LinearRegression(), data, new_X=new_X)


def _on_the_sine(name: str, prior: Any, basis: Basis = bumps) -> Case:
    x, y = sine()
    new_X = basis(np.array([0.7, 3.3, 7.0]))
    return twin_case(name, prior, {"X": basis(x), "y": y}, new_X=new_X)


def _sine_type_two(name: str) -> Case:
    x, y = sine()
    return _on_the_sine(name, analytic.maximise_evidence(bumps(x), y).model)


def _xor(name: str) -> Case:
    return twin_case(name, analytic.LogisticRegression(prior_sd=XOR_PRIOR_SD), xor_terms(4))


def _ten_coefficients(name: str) -> Case:
    rng = np.random.default_rng(10)
    X = rng.normal(size=(100, 10))
    data = {"X": X, "y": X @ rng.normal(0, 0.7, 10) + rng.normal(0, 0.8, 100)}
    return twin_case(name, analytic.LinearRegression(), data, form={"centred": False})


def _decoding(symbols: tuple[int, ...], errors: int, name: str) -> Case:
    prior = analytic.Decoding(symbols=symbols, errors=errors)
    note = "No sampler runs: the likelihood is flat or zero, and only the evidence is compared."
    return twin_case(name, prior, {"message": MESSAGE}, sampler=("none",), notes=(note,))


# Sykacek's h expects a noise sd near 0.9, and the sine's is 0.2.
_LITTLE_NOISE = analytic.LinearRegression(h=0.05)
_SLOW = "pymc-imh is slow on this case, and runs only if `evidence` names it."

ENTRIES = (
    Entry("updated-dice", "A loaded die, updated over three evenings", _updated_dice),
    Entry("horse-races", "Sixteen races between two horses", _horse_races),
    Entry(
        "averaged-polynomials",
        "An average over three polynomials",
        _averaged_polynomials,
        known=wrong_particles(
            "Its one Gaussian proposal does not cover the mixture, and lam comes out too low.",
            "pymc-imh",
        ),
        too_slow_for_pymc=_SLOW,
    ),
    Entry("sine-phase", "The phase of a noisy sine", _sine_phase),
    Entry("five-point-line", "A straight line through five points", _five_point_line),
    Entry(
        "sine-cubic",
        "The 15 sine points under a cubic, with unknown noise",
        partial(_on_the_sine, prior=_LITTLE_NOISE, basis=powers),
    ),
    Entry(
        "sine-bumps",
        "The 15 sine points under radial basis functions, with unknown noise",
        partial(_on_the_sine, prior=_LITTLE_NOISE),
        known=wrong_particles(
            "Its Gaussian proposal does not cover the funnel of the coefficients' prior.",
            "pymc-imh",
        ),
        too_slow_for_pymc=_SLOW,
    ),
    Entry("growing-gaussian", "A Gaussian, updated from 2 values to 100", _growing_gaussian),
    Entry(
        "xor",
        "A logistic regression on XOR data, with the product term",
        _xor,
    ),
    Entry("ten-coefficients", "A regression with 10 coefficients on 100 rows", _ten_coefficients),
    Entry(
        "decoding-1",
        "Tipping's message as six runs of 1",
        partial(_decoding, (1,) * 6, 0),
        known={"pymc-imh:evidence": "It has too few particles: 1 in 1,400 can give the message."},
    ),
    Entry("decoding-2", "Tipping's message as three runs of 2", partial(_decoding, (2,) * 3, 0)),
    Entry("decoding-3", "Tipping's message as runs of 4 and 2", partial(_decoding, (4, 2), 0)),
    Entry("decoding-4", "Tipping's message as a run of 8, two flips", partial(_decoding, (8,), 2)),
    Entry("sine-type-two", "The 15 sine points at the α and σ of most evidence", _sine_type_two),
    Entry(
        "sine-full-rbf",
        "The 15 sine points with α and σ unknown too",
        partial(_on_the_sine, prior=analytic.HierarchicalRBFRegression()),
        too_slow_for_pymc=_SLOW,
    ),
)
