"""Time and peak memory of judging supplied draws of 100 parameters, each size in a fresh process.

Also: a usual fit of 500 parameters against tables, with its report; and a variance that is 0.4%
too large, under the default tolerance and under a small one.

Usage: python benchmarks/judging.py
"""

import resource
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np

import bayestwin as bt
from bayestwin.integration.tables import Tabulated


def judge(draws: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 99))
    exact = bt.analytic.LinearRegression().fit(X, X @ rng.normal(size=99) + rng.normal(size=300))
    fit, validate = exact.sample(draws, seed=1), bt.validate
    start, cpu = time.perf_counter(), time.process_time()
    result = validate(reference=exact, draws=fit, progress=False)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"4 × {draws:,}: {result.verdict}, {seconds:.1f} s ({cpu:.1f} s CPU), {peak:.2f} GB")


def usual_fit(parameters: int = 500) -> None:
    """The marginals are tables, as a derived twin's are, and the joint scores cost nothing."""
    rng = np.random.default_rng(0)
    z = np.linspace(-7, 7, 600)
    names = [f"x[{at}]" for at in range(parameters)]
    reference = bt.Reference(
        marginals=dict.fromkeys(names, Tabulated(z, z, (0.0, 1.0))),
        normal_scores=lambda values: dict(
            zip(names, -np.moveaxis(values["x"], -1, 0), strict=True)
        ),
    )
    draws, validate = {"x": rng.normal(size=(4, 1000, parameters))}, bt.validate
    start = time.process_time()
    result = validate(reference=reference, draws=draws)
    judged = time.process_time()
    with TemporaryDirectory() as folder:
        bt.report(result, folder)
    print(
        f"{parameters} parameters of 4 × 1,000 draws: {result.verdict}, {judged - start:.2f} s CPU "
        f"to judge, and {time.process_time() - judged:.2f} s for the report with its imports"
    )


def small_variance_error() -> None:
    exact = bt.analytic.RBFRegression(alpha=2.0, sigma=0.5).fit([[1.0]], [0.3])
    mean = exact.marginals["w[0]"].mean()

    def inflated(model, *, draws, chains, seed):
        w = exact.sample(draws, chains=chains, seed=seed)["posterior"]["w"].values
        return {"w": mean + np.sqrt(1.004) * (w - mean)}

    for tolerance, budget in ((0.1, None), (0.004, 2_000_000)):
        result = bt.validate(
            reference=exact,
            sampler=inflated,
            tolerance=tolerance,
            max_samples=budget,
            progress=False,
        )
        check = result.cases[0].checks[-1]
        sizes = ", ".join(f"{stage.runs} × {stage.draws:,}" for stage in check.stages)
        print(f"variance × 1.004, tolerance {tolerance}: {check.verdict} ({sizes}) {check.message}")


if __name__ == "__main__":
    if sys.argv[1:]:
        judge(int(sys.argv[1]))
    else:
        usual_fit()
        for size in ("10000", "100000"):
            subprocess.run([sys.executable, __file__, size], check=True)
        small_variance_error()
