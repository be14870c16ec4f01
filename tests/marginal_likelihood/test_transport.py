"""The layers' Jacobians and chain rules against differences, and what their fit recovers."""

import numpy as np
import pytest
from scipy import stats

from bayestwin.maps import layers
from bayestwin.maps.fitting import fit_transport

RNG, SIZE = np.random.default_rng(0), 5
FEATURES = layers.Features.of(np.array([1, 3]), 12)
FREE = ~np.isin(np.arange(SIZE), FEATURES.pivots)
MATRIX = RNG.normal(size=(SIZE, SIZE))
WARP = layers.Skew(*RNG.uniform(0.5, 1.5, (4, SIZE)))
LAYERS = {
    "rescale": layers.Rescale(*RNG.uniform(0.5, 2, (2, SIZE))),
    "linear": layers.Linear(MATRIX, np.linalg.inv(MATRIX), np.linalg.slogdet(MATRIX)[1]),
    "warp": WARP,
    "columns": layers.OnColumns(RNG.permutation(SIZE), WARP),
    "conditional": layers.ConditionalLayer(FEATURES, *RNG.normal(0, 0.1, (2, 12, SIZE)) * FREE),
    "shear": layers.Shear(FEATURES, np.triu(RNG.normal(0, 0.3, (4, SIZE, SIZE)), 1) * FREE),
}
LAYERS["all"] = layers.Transport(list(LAYERS.values()))


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_agrees_with_finite_differences(name):
    layer, z, step = LAYERS[name], np.linspace(-1.2, 0.9, SIZE)[None], 1e-6 * np.eye(SIZE)

    def log_p(z):
        x, log_det, _ = layer.push(z)
        return np.sin(x).sum(axis=1) + log_det

    x, log_det, pullback = layer.push(z)
    jacobian = (layer.push(z + step)[0] - layer.push(z - step)[0]) / 2e-6
    assert layer.inverse(x) == pytest.approx(z)
    assert np.ravel(log_det) == pytest.approx([np.linalg.slogdet(jacobian)[1]], abs=1e-6)
    differences = (log_p(z + step) - log_p(z - step)) / 2e-6
    assert pullback(np.cos(x))[0] == pytest.approx(differences, rel=1e-5, abs=1e-6)


def test_a_gaussian_is_recovered_whatever_its_scales():
    rng, scales = np.random.default_rng(1), np.geomspace(1e-8, 1e8, 30)
    normal = stats.multivariate_normal(cov=0.95 ** np.abs(np.subtract(*np.indices((30, 30)))))
    x = normal.rvs(600, random_state=rng)
    fit = fit_transport(x * scales, -np.linalg.solve(normal.cov, x.T).T / scales)
    assert fit.log_density(x * scales) == pytest.approx(normal.logpdf(x), abs=0.1)


def test_a_funnel_is_put_in_non_centred_form():
    h, z = np.hsplit(np.random.default_rng(2).normal(size=(3000, 21)), [1])
    gradients = np.hstack([-h + (z**2 - 1).sum(axis=1, keepdims=True), -z * np.exp(-h)])
    U = np.hstack([h, z * np.exp(h)])
    errors = fit_transport(U, gradients).log_density(U) - stats.norm.logpdf(h[:, 0])
    errors -= (stats.norm.logpdf(z) - h).sum(axis=1)
    # The best Gaussian is off by 20 nats on average.
    assert np.abs(errors).mean() < 0.3


def test_a_few_gradients_that_overflow_leave_a_usable_map():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    gradients = -x
    gradients[:2, 0] = 1e300
    assert np.isfinite(fit_transport(x, gradients).log_density(x)).all()
