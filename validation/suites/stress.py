"""Cases on which an evidence goes wrong: funnels, odd scales, vague priors, separate modes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bayestwin import analytic, examples
from bayestwin.validation.case import Case
from bayestwin.validation.suites import many_modes, quick
from bayestwin.validation.suites.entry import Entry, wrong_particles
from bayestwin.validation.twins import twin_case

if TYPE_CHECKING:
    import pymc as pm


def _regression(name: str, width: int, rows: int = 100, centred: bool = True) -> Case:
    rng = np.random.default_rng(width)
    X = rng.normal(size=(rows, width))
    data = {"X": X, "y": X @ rng.normal(size=width) + rng.normal(0, 0.5, rows)}
    return twin_case(name, analytic.LinearRegression(), data, form={"centred": centred})


def _stack_loss(name: str) -> Case:
    table = examples.stack_loss().assign(Intercept=1.0)
    terms = ["Intercept", "air", "water", "acid"]
    data = {"X": table[terms].to_numpy(float), "y": table["loss"].to_numpy(float), "terms": terms}
    return twin_case(name, analytic.LinearRegression(), data)


def _far_data(name: str) -> Case:
    return twin_case(name, analytic.Gaussian(), {"y": np.random.default_rng(1).normal(1000, 1, 30)})


def _vague_gamma(name: str) -> Case:
    return twin_case(name, analytic.Gaussian(g=0.001, h=0.001), {"y": quick.sleep_differences()})


def _known_noise(name: str, prior_sd: float, noise_sd: float) -> Case:
    rng = np.random.default_rng(3)
    X = rng.normal(size=(20, 3))
    y = X @ rng.normal(0, prior_sd, 3) + rng.normal(0, noise_sd, 20)
    prior = analytic.RBFRegression(alpha=prior_sd**-2, sigma=noise_sd)
    return twin_case(name, prior, {"X": X, "y": y})


def _started_at_zero() -> pm.Model:
    import pymc as pm

    with pm.Model(model=None) as model:
        w = pm.Normal("w", 0, 1, shape=1, initval=np.zeros(1))
        pm.Normal("y", w, 0.5, observed=[2.0])
    return model


def _initval(name: str) -> Case:
    return Case(name, _started_at_zero, analytic.RBFRegression(alpha=1, sigma=0.5).fit([[1]], [2]))


def _two_modes(name: str) -> Case:
    # A phase just above 0 with amplitude 2 is also a phase just below π with amplitude −2.
    x = np.linspace(0, 12, 60)
    y = 2 * np.sin(x + 0.03) + np.random.default_rng(2).normal(0, 0.4, len(x))
    return twin_case(name, analytic.PhaseDetection(), {"x": x, "y": y})


def _groups(name: str, centred: bool) -> Case:
    rng = np.random.default_rng(36)
    se = rng.uniform(2, 8, 36)
    data = {"y": rng.normal(rng.normal(4, 3, 36), se), "se": se}
    return twin_case(name, analytic.EightSchools(), data, form={"centred": centred})


def _both_kernels(reason: str) -> dict[str, str]:
    return wrong_particles(reason, "pymc-imh", "pymc-mh")


_FUNNEL = _both_kernels(
    "One Gaussian proposal cannot follow the funnel of the coefficients' prior."
)
_ON_REQUEST = "PyMC's kernels run only if `evidence` names them."
_COLLAPSE = (
    "A temperature step cannot be less than 1e-6, so one particle survives the first, and its "
    "copies creep towards the posterior for thousands of stages."
)

ENTRIES = (
    *(entry for entry in quick.ENTRIES if entry.name in ("sine-rbf", "wolf-dice")),
    Entry("regression-2", "The lecture's regression: 2 terms", partial(_regression, width=2)),
    Entry(
        "regression-10",
        "The lecture's regression: 10 terms",
        partial(_regression, width=10),
        _FUNNEL,
    ),
    Entry(
        "regression-30",
        "The lecture's regression: 30 terms",
        partial(_regression, width=30),
        _FUNNEL,
    ),
    Entry(
        "regression-30-non-centred",
        "The same 30 terms, without the prior's funnel",
        partial(_regression, width=30, centred=False),
        _both_kernels(
            "The likelihood bends the posterior of lam, which one Gaussian cannot follow."
        ),
    ),
    Entry(
        "regression-100",
        "The lecture's regression: 100 terms on 300 rows",
        partial(_regression, width=100, rows=300),
        _FUNNEL,
        too_slow_for_pymc=f"{_ON_REQUEST} One run takes minutes.",
    ),
    Entry("stack-loss-centred", "Brownlee's stack loss in its own units, centred", _stack_loss),
    Entry(
        "far-data",
        "A Gaussian whose data lie near 1,000, far out in the prior",
        _far_data,
        _both_kernels(
            "The particles lag on their long way from the prior, and the evidence is low."
        ),
    ),
    Entry(
        "initval",
        "A normal mean with initval=0",
        _initval,
        _both_kernels("Every particle starts at initval, and not from the prior."),
    ),
    Entry(
        "vague-gamma",
        "Student's sleep differences under λ ~ Gamma(0.001, 0.001)",
        _vague_gamma,
        _both_kernels("Half of the prior's draws underflow to zero, and the kernel crashes."),
    ),
    Entry(
        "tiny-scale",
        "Three coefficients near 1e-8",
        partial(_known_noise, prior_sd=1e-8, noise_sd=5e-9),
        _both_kernels("1e-6 is added to the proposal's variances, so no move is ever accepted."),
    ),
    Entry(
        "huge-scale",
        "Three coefficients near 1e8",
        partial(_known_noise, prior_sd=1e8, noise_sd=5e7),
    ),
    Entry(
        "sharp-likelihood",
        "Noise of sd 0.001 under a prior of sd 1,000",
        partial(_known_noise, prior_sd=1e3, noise_sd=1e-3),
        _both_kernels(_COLLAPSE),
        too_slow_for_pymc=f"{_ON_REQUEST} {_COLLAPSE}",
    ),
    Entry(
        "two-modes",
        "A sine whose phase has a mode at each end of its range",
        _two_modes,
        _both_kernels(
            "One Gaussian proposal spans both modes, so their shares vary widely between runs."
        ),
    ),
    Entry(
        "groups-36",
        "36 group effects, centred",
        partial(_groups, centred=True),
        _both_kernels("The particles sink into the funnel's neck, and tau comes out too low."),
    ),
    Entry(
        "groups-36-non-centred",
        "36 group effects, non-centred",
        partial(_groups, centred=False),
        _both_kernels(
            "The likelihood bends the posterior of tau, which one Gaussian cannot follow."
        ),
    ),
    Entry(
        "three-gaussians",
        "A mixture of three Gaussians, whose labels switch",
        many_modes.three_gaussians,
        too_slow_for_pymc=_ON_REQUEST,
    ),
    Entry(
        "many-well",
        "16 double wells in 32 dimensions, which make 65,536 modes",
        many_modes.many_well,
        known=wrong_particles(
            "Its runs differ by nats, and `evidence` calls it unreliable.", "smc"
        ),
        too_slow_for_pymc=_ON_REQUEST,
    ),
)
