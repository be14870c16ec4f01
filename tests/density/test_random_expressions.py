"""Seeded random expressions of floats, integers and booleans, against PyTensor's own evaluation."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from scipy import stats

from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph.steps import Steps
from bayestwin.density.pymc.proof.terms import Terms

# Long enough for sums to be shortened.
N = 36
AS_WRITTEN = Mode(linker="py", optimizer="minimum_compile")
T, W = np.arange(N), np.random.default_rng(0).normal(size=(N, N)) / 6
GROUP, P = np.random.default_rng(1).integers(-4, 4, N), np.array([0.3, 0.3, 0.4])

# Each makes a vector of length N. Its arguments give a new float, integer or boolean vector.
FLOATS = [
    lambda f, i, b: f() + i() - b(),
    lambda f, i, b: f() * i() * b(),
    lambda f, i, b: 0.0 + b() + b() + i(),
    lambda f, i, b: 1.0 * i() * i() / 4,
    lambda f, i, b: i() / (1 + f() ** 2),
    lambda f, i, b: pt.log1p(pt.abs(i())) + pt.exp(b()),
    lambda f, i, b: pt.switch(b(), f(), i()),
    lambda f, i, b: pt.switch(pt.exp(f()) > 0, f(), 5.0),
    lambda f, i, b: pt.switch(pt.sqrt(f() + 0.01) >= 0, 1.0, -1.0),
    lambda f, i, b: pt.switch(1 - pt.sigmoid(f()) * 2 < 0.3, f(), 2.0),
    lambda f, i, b: pt.maximum(f(), i()) + pt.clip(f(), -0.5, 0.7),
    lambda f, i, b: pt.softplus(f()) - pt.log(pt.sigmoid(pt.tanh(f()))),
    lambda f, i, b: pt.logaddexp(f(), f()) + pt.special.softmax(f(), axis=0),
    lambda f, i, b: f()[i() % N] + f()[GROUP],
    lambda f, i, b: f()[sum(b() for _ in range(3))],
    lambda f, i, b: f()[::-1] * f()[i()[3] % N],
    lambda f, i, b: f()[GROUP].inc(f()) + f()[2:5].set(i()[0]),
    lambda f, i, b: f()[i() % 5].inc(f()) + f()[i()[0] % N].set(0.5),
    lambda f, i, b: f().reshape((6, 6))[:, i()[:6] % 6].T.ravel(),
    lambda f, i, b: f().reshape((3, 4, 3))[i()[:9] % 3, :, T[:9] % 3].ravel(),
    lambda f, i, b: f().reshape((4, 3, 3))[:, i()[:9] % 3, i()[1] % 3].ravel(),
    lambda f, i, b: (f().reshape((6, 6)) @ f().reshape((6, 6)).T).ravel() / 6,
    lambda f, i, b: W @ f() + f() @ W,
    lambda f, i, b: (f().reshape((4, 3, 3)) @ W[:3, :3]).ravel(),
    lambda f, i, b: f().cumsum() / 6 + f().reshape((9, 4)).max(axis=1).repeat(4),
    lambda f, i, b: pt.concatenate([f()[:30], pt.stack([f().mean(), b().sum() / N]), W[0, :4]]),
    lambda f, i, b: pt.sort(f()) + f().reshape((6, 6)).diagonal(1).prod().clip(-1, 1),
    lambda f, i, b: pt.signal.convolve1d(f(), f()[:3], mode="same") / 3,
    lambda f, i, b: f() + f()[b()].sum() / 6 + f()[: i()[0] % 5].size,
    lambda f, i, b: pytensor.ifelse(b()[0], f().astype("float64"), f().astype("float64") / 2),
]
INTEGERS = [
    lambda f, i, b: sum([b(), b(), b()]),
    lambda f, i, b: 1 * b() - b() + i(),
    lambda f, i, b: i() // 2 + i() % 3,
    lambda f, i, b: pt.floor(pt.tanh(f() + 0.01) * 2.7).astype("int8") * b(),
    lambda f, i, b: pt.switch(b(), i(), -1),
    lambda f, i, b: i().cumsum() % 4 + pt.argmax(i()) % 2,
    lambda f, i, b: pt.minimum(i(), b()) ** 2,
]
BOOLEANS = [
    lambda f, i, b: f() > 0.123,
    lambda f, i, b: i() <= i(),
    lambda f, i, b: pt.eq(i(), b()),
    lambda f, i, b: (b() & ~b()) | (b() ^ b()),
    lambda f, i, b: b() * b(),
    lambda f, i, b: b() & b().reshape((6, 6)).any(axis=0).repeat(6),
]


def random_model(rng):
    with pm.Model() as model:
        x, s = pm.Normal("x", shape=N), pm.HalfNormal("s")
        k, z = pm.DiscreteUniform("k", 0, N), pm.Categorical("z", P, shape=N)
        leaves = {
            "f": [x, s * W[0], x / s.clip(0.5, 2), pm.Data("w", W[1])],
            "i": [z, k - T, pt.constant(GROUP.astype("int8")), z.astype("int8") * 5],
            "b": [k <= T, x > 0.2, pt.constant(T % 3 == 0), pt.eq(z, 1)],
        }

        def made(kind, depth):
            if not depth or (depth < 2 and rng.random() < 0.4):
                return leaves[kind][rng.integers(4)]
            choices = {"f": FLOATS, "i": INTEGERS, "b": BOOLEANS}[kind]
            parts = (lambda each=each: made(each, depth - 1) for each in "fib")
            return choices[rng.integers(len(choices))](*parts)

        mean = pm.Deterministic("mean", made("f", 2) + made("f", 2))
        pm.Deterministic("count", made("i", 2))
        pm.Normal("y", mean, 3.0, observed=W[2])
    return model


@pytest.mark.parametrize("seed", range(16))
def test_the_density_its_gradient_its_terms_and_its_values_are_pytensors(seed):
    rng = np.random.default_rng(seed)
    density = PyMCDensity(model := random_model(rng))
    # PyMC's own log density is rewritten, so it is put together from the mean as it was written.
    outputs = model.replace_rvs_by_values(model.deterministics)
    function = pytensor.function(model.value_vars, outputs, AS_WRITTEN, on_unused_input="ignore")

    def theirs(U):
        x, log_s, k, z = np.split(U, [N, N + 1, N + 2], axis=1)
        rows = map(function, x, log_s[:, 0], k[:, 0].astype(int), z.astype(int))
        mean, count = map(np.array, zip(*rows, strict=True))
        each = stats.norm.logpdf(x) + np.log(P[z.astype(int)]) + stats.norm.logpdf(W[2], mean, 3)
        scale = stats.halfnorm.logpdf(np.exp(log_s)) + log_s
        return each.sum(axis=1) + scale[:, 0] - np.log(N + 1), mean, count

    U = density.draw_prior(5, rng)
    log_density, mean, count = theirs(U)
    values, terms = density.constrain(U), Terms(density)
    # PyTensor works out a function of an 8-bit integer in single precision.
    np.testing.assert_allclose(values["mean"], mean, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(values["count"], count)
    np.testing.assert_allclose(density.log_density(U), log_density, rtol=1e-6)
    each_term = Steps([terms.point], [term.graph for term in terms.terms])
    totals = [sum(map(np.sum, each_term(u))) for u in U]
    np.testing.assert_allclose(totals, log_density, rtol=1e-6)
    if density.has("gradient"):
        step = 1e-6 * rng.normal(size=U.shape) * ~density.discrete_columns
        slopes = (density.log_density_and_gradient(U)[1] * step).sum(axis=1)
        changes = (theirs(U + step)[0] - theirs(U - step)[0]) / 2
        np.testing.assert_allclose(slopes, changes, rtol=1e-4, atol=1e-13 * -log_density.min())
    assert not density.notes
