"""The cost of a PyMC model's density: seconds to set it up, and microseconds for each point.

    python benchmarks/evaluator.py MODEL.py...

Each model runs in a fresh process with an empty compile cache. The times are CPU times without
the imports. The density's set-up includes its comparison with PyTensor's own evaluation.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STAGES = ("adapter", "start", "prior draws", "density", "gradient", "values")


def cpu():
    """With the compilers that the process called."""
    return time.process_time() + sum(os.times()[2:4])


def seconds(function, *arguments):
    start = cpu()
    found = function(*arguments)
    return cpu() - start, found


def measure(path):
    import numpy as np

    from bayestwin.density.languages import density_of, program_of
    from bayestwin.density.pymc import adapter  # noqa: F401 - imports are not timed
    from bayestwin.errors import InputError

    def prior_draws():
        try:
            return density.draw_prior(100, rng)
        except InputError:
            return None

    model, rng = program_of(runpy.run_path(path)["model"]), np.random.default_rng(0)
    making, density = seconds(density_of, model)
    starting, start = seconds(density.initial_point)
    count = int(np.clip(400_000 // density.size, 64, 2000))
    U = start + 0.3 * rng.normal(size=(count, density.size)) * ~density.discrete_columns
    functions = density.log_density, density.log_density_and_gradient, density.constrain
    set_up = [making, starting, seconds(prior_draws)[0]]
    set_up += [seconds(function, U[:2])[0] for function in functions]
    each = [min(seconds(f, U)[0] for _ in range(2)) / count * 1e6 for f in functions[:2]]
    cells = [f"{x:.2f}" for x in (*set_up, sum(set_up))] + [f"{x:.1f}" for x in each]
    print("|", " | ".join([Path(path).stem, *cells]), "|", flush=True)


def main():
    if sys.argv[1] == "--one":
        measure(sys.argv[2])
        return
    print("| Model |", " | ".join(STAGES), "| all, s | density, µs | with gradient, µs |")
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as cache:
            empty = {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-W", "ignore", __file__, "--one", path]
            subprocess.run(command, env=os.environ | empty, check=False)


if __name__ == "__main__":
    main()
