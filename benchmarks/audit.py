"""Time an audit, and count its concerns about models that are right.

python benchmarks/audit.py FILE.py --draws fit.nc
python benchmarks/audit.py --false-alarms 400
"""

import argparse
import resource
import subprocess
import sys
import time
from collections import Counter
from tempfile import TemporaryDirectory

import numpy as np
import pymc as pm
import xarray as xr
from scipy import stats

from bayestwin.execution.state import quietly
from bayestwin.validation.audit import predictive
from bayestwin.validation.audit.draws import AuditDraws
from bayestwin.validation.audit.loo import leave_one_out
from bayestwin.validation.audit.power_scaling import power_scale
from bayestwin.validation.audit.subject import subjects_from

X = np.column_stack([np.ones(20), np.linspace(-1, 1, 20)])


def time_audit(arguments: list[str]) -> None:
    with TemporaryDirectory() as out:
        start = time.monotonic()
        command = [sys.executable, "-m", "bayestwin", "audit", *arguments, "--out", out]
        subprocess.run(command, check=False)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{used.ru_utime + used.ru_stime:.0f} CPU seconds, {time.monotonic() - start:.0f} s, "
        f"{used.ru_maxrss / 1e6:.2f} GB"
    )


def concerns(rng: np.random.Generator) -> dict[str, bool]:
    """For a regression on data from its own priors, from exact posterior draws."""
    y = rng.normal(X @ rng.normal(size=2))
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("b", shape=2), observed=y)
    (subject,) = subjects_from([model])
    covariance = np.linalg.inv(X.T @ X + np.eye(2))
    b = rng.multivariate_normal(covariance @ X.T @ y, covariance, (4, 1000))
    draws = AuditDraws.of(subject.density, xr.Dataset({"b": (("chain", "draw", "term"), b)}))
    values, observed = draws.values(), {"y": y}
    simulated = subject.inspection.replicate(values, draws.count, rng)
    terms = subject.inspection.log_likelihood(values, draws.count)
    (prior,) = predictive.prior_checks(subject, 0.01, rng)
    (posterior,) = predictive.posterior_checks(observed, simulated, 0.008)
    (loo,), _ = leave_one_out(terms, observed, simulated, 4, 0.002, rng)
    scaled = power_scale(subject.inspection, draws, terms).quantities
    # Under the priors, each posterior mean is normal, with the variance that the data explain.
    scores = covariance @ X.T @ y / np.sqrt(1 - np.diag(covariance))
    return {
        "prior predictive": any(each.flagged for each in prior.statistics),
        "wide priors": prior.wide,
        "fit": loo.flagged or any(each.flagged for each in posterior.statistics),
        "ArviZ's sign of conflict": any(each.diagnosis == "conflict" for each in scaled),
        "a sign of practical size": any(each.material for each in scaled),
        "a surprising shift": any(each.surprising for each in scaled),
        "the same test in closed form": abs(scores).max() > stats.norm.isf(0.01 / 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--false-alarms", type=int, default=0, metavar="DATA_SETS")
    options, of_audit = parser.parse_known_args()
    if of_audit:
        time_audit(of_audit)
    counts: Counter[str] = Counter()
    for seed in range(options.false_alarms):
        with quietly():
            counts.update({k: int(v) for k, v in concerns(np.random.default_rng(seed)).items()})
    for name, count in counts.items():
        print(f"{name}: {count} of {options.false_alarms}")
