"""Five reference models, written again in Stan and in NumPyro, against the values of values.json.

Each Stan program is also fitted by CmdStan, and judged from its CSV files by one command.

Usage: python benchmarks/ports/run.py stan|numpyro|fits [NAME...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import numpyro
import pandas as pd
from jax import numpy as jnp
from numpyro import distributions as dist
from numpyro import sample

import bayestwin as bt

DATA = Path(os.environ["BAYESTWIN_REFERENCE_DATA"])
VALUES = json.loads((DATA.parent / "models" / "values.json").read_text())


def numbered(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, sort=True)[0] + 1


def data_of(name: str) -> dict:
    file = {"radon": "radon_mn", "volatility": "markpound"}.get(name, name)
    table = pd.read_csv(DATA / f"{file}.csv")
    data: dict = {"N": len(table)}
    if name == "radon":
        data |= {"J": 85, "county": numbered(table.county)}
        data |= {"basement": table.floor, "y": table.log_radon}
    elif name == "sleepstudy":
        data |= {"J": 18, "subject": numbered(table.Subject), "prior_only": 0}
        data |= {"days": table.Days, "y": table.Reaction}
    elif name == "cbpp":
        data |= {"J": 15, "herd": numbered(table.herd), "period": table.period}
        data |= {"animals": table["size"], "y": table.incidence}
    elif name == "verbagg":
        kinds = [table.Gender == "M", table.btype == "scold", table.btype == "shout"]
        X = [np.ones(len(table)), (table.Anger - 20) / 5, *kinds, table.situ == "self"]
        data |= {"P": 316, "I": 24, "X": np.column_stack(X), "y": table.y}
        data |= {"person": numbered(table.id), "item": numbered(table.item)}
    else:
        data = {"T": 1000, "y": table.returns[:1000] - table.returns[:1000].mean()}
    return {key: np.asarray(x) if np.ndim(x) else x for key, x in data.items()}


def radon(county, basement, y, J, **_):
    spread = dist.Normal(sample("mu", dist.Normal(0, 10)), sample("sd_a", dist.HalfNormal()))
    mean = sample("a", spread.expand([J]))[county - 1] + sample("b", dist.Normal(0, 10)) * basement
    sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal())), obs=y)


def sleepstudy(subject, days, y, J, **_):
    sds, L = sample("sds", dist.HalfNormal(50).expand([2])), sample("L", dist.LKJCholesky(2, 2.0))
    for name, value in (("sd_0", sds[0]), ("sd_1", sds[1]), ("rho", L[1, 0])):
        numpyro.deterministic(name, value)
    beta = sample("beta", dist.Normal(np.array([250.0, 0]), np.array([100.0, 50])))
    own = beta + (sds[:, None] * L @ sample("z", dist.Normal().expand([2, J]))).T[subject - 1]
    sigma = sample("sigma", dist.HalfNormal(50))
    sample("y", dist.Normal(own[:, 0] + own[:, 1] * days, sigma), obs=y)


def cbpp(herd, period, animals, y, J, **_):
    u = sample("sd_herd", dist.HalfNormal()) * sample("z", dist.Normal().expand([J]))
    logits = sample("b", dist.Normal(0, 3).expand([4]))[period - 1] + u[herd - 1]
    sample("y", dist.Binomial(animals, logits=logits), obs=y)


def verbagg(X, person, item, y, **_):
    logits = X @ sample("b", dist.Normal(0, 2.5).expand([6]))
    for name, index in (("person", person), ("item", item)):
        z = sample(f"z_{name}", dist.Normal().expand([index.max()]))
        logits += sample(f"sd_{name}", dist.HalfNormal(2)) * z[index - 1]
    sample("y", dist.Bernoulli(logits=logits), obs=y)


def volatility(y, T):
    rho, sigma = sample("rho", dist.Beta(20, 1.5)), sample("sigma", dist.HalfNormal(0.5))
    sds = jnp.full(T, sigma).at[0].divide(jnp.sqrt(1 - rho**2))
    recursion = dist.transforms.RecursiveLinearTransform(rho.reshape(1, 1))
    h = sample(
        "h", dist.TransformedDistribution(dist.Normal(0, sds[:, None]).to_event(2), recursion)
    )
    sample("y", dist.Normal(0, jnp.exp((sample("mu", dist.Normal(0, 3)) + h[:, 0]) / 2)), obs=y)


def own_name(model: str, language: str, name: str) -> str:
    """The reference's name of an element, in this program."""
    if name.startswith("b["):
        return f"b[{int(name[2]) + (language == 'stan') - (model == 'cbpp')}]"
    return "sd_herd" if name == "sd" else name


def derived(name: str, language: str) -> str:
    source = Path(__file__).with_name(f"{name}.stan") if language == "stan" else globals()[name]
    twin, known = bt.derive(source, data=data_of(name), progress=False), VALUES[name]
    found = {key: twin.posterior[own_name(name, language, key)] for key in known["mean_and_sd"]}
    worst = max(
        max(abs(found[key].mean - mean), abs(found[key].sd - sd)) / sd
        for key, (mean, sd) in known["mean_and_sd"].items()
    )
    error = twin.log_evidence - known["log_evidence"]
    return f"{', '.join(s.rule for s in twin.steps)} | {error:+.4f} | {twin.se:.4f} | {worst:.4f}"


def judged(name: str) -> str:
    import cmdstanpy

    with tempfile.TemporaryDirectory() as folder:
        program, data = Path(folder, f"{name}.stan"), Path(folder, "data.json")
        program.write_text(Path(__file__).with_name(program.name).read_text())
        cmdstanpy.write_stan_json(str(data), data_of(name))
        model = cmdstanpy.CmdStanModel(stan_file=program)
        model.sample(data, seed=1, show_progress=False, output_dir=folder)
        draws = [word for file in sorted(Path(folder).glob("*.csv")) for word in ("--draws", file)]
        command = [sys.executable, "-m", "bayestwin", "validate", program, "--data", data, *draws]
        output = subprocess.run(command, capture_output=True, text=True, cwd=folder).stdout
    return " ".join(output.split("The draws beside")[0].split())


if __name__ == "__main__":
    for each in sys.argv[2:] or ("radon", "sleepstudy", "cbpp", "verbagg", "volatility"):
        start = time.perf_counter()
        row = judged(each) if sys.argv[1] == "fits" else derived(each, sys.argv[1])
        print(f"| {each} | {row} | {time.perf_counter() - start:.0f} s |", flush=True)
