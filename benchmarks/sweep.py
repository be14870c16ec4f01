"""Every distribution and transform of PyMC, as prior and as likelihood, through three verbs.

    python benchmarks/sweep.py [--verbs evidence smc validate sbc] [--roles ...] [KIND...]

The right answers come from PyMC: rejection from its own draws for a prior, and a grid over its own
log density for a likelihood, but for LKJ's. Each line ends in "right", "refused", "undecided",
"sampler's fault" or "WRONG". The sweep takes about an hour, mostly in compiling, and exits 1 if a
line is wrong.
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pymc as pm
from scipy import special, stats

import bayestwin as bt

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from density import distributions as table

DRAWS = 4000
# What each truncating transform leaves of the prior.
LEAVES = {
    "Chain": lambda x: x[0] < x[1],
    "Interval": lambda x: -0.5 < x < 2,
    "circular": lambda x: abs(x) < np.pi,
    "custom logp, cut": lambda x: x > 0,
    "log": lambda x: x > 0,
    "logodds": lambda x: 0 < x < 1,
    "ordered": lambda x: x[0] < x[1],
    # PyMC orders the simplex's two free coordinates, which leaves the third element free.
    "ordered Dirichlet": lambda x: x[0] < x[1],
    "signed scales": lambda x: min(x[0], x[2]) > 0,
}
# Where the default sampler is truly at fault, a pass would be the wrong answer.
SAMPLER_FAULTS = {
    **dict.fromkeys(["Chain", "custom logp, cut", "ordered Dirichlet"], "give it an `initval`"),
    "PolyaGamma": "log prior is not a number",  # The slice sampler steps into the density's NaNs.
    "RandomWalk": "nutpie broke down",  # Laplace increments have gradients of exactly 0.
}


def lkj_log_density(y, a):
    """Of the table's LKJ models, from Lewandowski et al. (2009). PyMC 6.3's constant is wrong."""
    if y.ndim == 1:
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = y
        sds = np.linalg.norm(root, axis=1)
        diagonal, eta = root.diagonal() / sds, 2
        # From the sds and the correlations to the elements of the root.
        jacobian = np.log(diagonal) @ [3, 2, 1] - np.log(sds) @ [0, 1, 2]
        rest = jacobian + stats.gamma.logpdf(sds[:, None], 4, scale=1 / a).sum(axis=0)
    else:
        diagonal, eta = y.diagonal(), 1 + a
        rest = np.log(diagonal) @ [2, 1, 0]
    shapes = ((k, eta + (k - 1) / 2) for k in (1, 2))
    constant = sum(k * ((2 * b - 1) * np.log(2) + special.betaln(b, b)) for k, b in shapes)
    lkj = 2 * (eta - 1) * np.log(diagonal).sum() - constant
    return stats.gamma.logpdf(a, 13, scale=0.1) + lkj + rest


@cache
def truth(role, kind):
    """The log evidence, its error, and independent draws of the posterior."""
    rng = np.random.default_rng(0)
    if role == "likelihood":
        model = table.as_likelihood(kind)
        logp = model.compile_logp(mode=None if kind == "CAR" else table.UNCOMPILED)
        u = np.linspace(-2, 2, 400)
        if kind.startswith("LKJ"):
            p = np.exp(lkj_log_density(model.rvs_to_values[model["y"]].eval(), np.exp(u)) + u)
        else:
            p = np.exp([logp({"a_log__": each}) for each in u])
        drawn = np.interp(rng.random((4, 500)), (p.cumsum() - p / 2) / p.sum(), u)
        return np.log(np.trapezoid(p, u)), 0.0, {"a": np.exp(drawn)}
    if kind == "CAR":
        raise NotImplementedError("PyMC draws it with the square of its covariance")
    model = table.as_prior(kind)
    *free, x = pm.draw([*model.free_RVs, model["x"]], DRAWS, random_seed=0, mode=table.UNCOMPILED)
    left = np.array([LEAVES.get(kind, lambda x: True)(each) for each in x])
    y = stats.norm(0.4, 0.5)
    weights = y.pdf(np.tanh(x.reshape(DRAWS, -1)[left, -1] / 2))
    kept = np.flatnonzero(left)[rng.random(len(weights)) * y.pdf(0.4) < weights]
    kept = kept[: len(kept) // 2 * 2].reshape(2, -1)
    draws = {rv.name: values[kept] for rv, values in zip(model.free_RVs, free, strict=True)}
    return np.log(weights.mean()), stats.sem(weights) / weights.mean(), draws


def evidence(model, role, kind, method="auto"):
    (found,) = bt.evidence(model, method=method, progress=False).models
    if not found.reliable:
        return "undecided", found.warnings[0]
    exact, se, _ = truth(role, kind)
    error = found.log_evidence - exact
    return "right" if abs(error) < 5 * np.hypot(se, found.se) + 0.005 else "WRONG", f"{error:+.3f}"


def smc(model, role, kind):
    """Most of these models have a derived value, so `evidence` alone would not reach SMC."""
    return evidence(model, role, kind, "smc")


def validate(model, role, kind):
    try:
        draws = truth(role, kind)[2]
    except (NotImplementedError, RuntimeError):
        # PyMC cannot draw from this prior, so the default sampler is judged.
        draws = None
    result = bt.validate(model, draws=draws, tolerance=0.4, progress=False)
    word, detail = outcome(result)
    # In three dimensions, PyMC 6.3's own draws are not LKJ.
    is_pymcs = role == "prior" and kind.startswith("LKJ") and pm.__version__.startswith("6.3.")
    return "sampler's fault" if is_pymcs and result.verdict == "fail" else word, detail


def sbc(model, role, kind):
    options = {"fits": 100, "samples": 200, "tune": 200, "chains": 2, "tolerance": 0.9}
    (case,) = (result := bt.sbc(model, progress=False, **options)).cases
    said = " ".join([*case.notes, *(check.message for check in case.checks)])
    fault = SAMPLER_FAULTS.get(kind, "cannot pass") if role == "prior" else "cannot pass"
    if fault in said and case.verdict != "pass":
        return "sampler's fault", said
    return outcome(result)


def outcome(result):
    (case,) = result.cases
    said = [check.message for check in case.checks if check.verdict != "pass"] or case.notes
    words = {"pass": "right", "inconclusive": "undecided"}
    return words.get(case.verdict, "WRONG"), "" if case.verdict == "pass" else " ".join(said)


def main():
    verbs = {verb.__name__: verb for verb in (evidence, smc, validate, sbc)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(table.PRIORS))
    parser.add_argument("--verbs", nargs="+", choices=verbs, default=list(verbs))
    parser.add_argument("--roles", nargs="+", default=["prior", "likelihood"])
    arguments, counts = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    for kind in arguments.kinds:
        for role in (r for r in arguments.roles if r == "prior" or kind in table.LIKELIHOODS):
            for name in arguments.verbs:
                start = time.process_time()
                try:
                    model = getattr(table, f"as_{role}")(kind)
                    word, detail = verbs[name](model, role, kind)
                except bt.InputError as refusal:
                    word, detail = "refused", str(refusal)
                except Exception as error:
                    word, detail = "WRONG", repr(error)
                counts[word] += 1
                line = f"{kind} as {role}, {name}, {time.process_time() - start:.0f} s"
                print(f"{line}: {detail[:300]} {word}", flush=True)
    print(dict(counts))
    sys.exit(int("WRONG" in counts))


if __name__ == "__main__":
    main()
