"""A new conjugate twin: yₙ ~ Poisson(rate), with rate ~ Gamma(a, rate b).

bayestwin validate examples/poisson_gamma.py
"""

import numpy as np
import pymc as pm
from scipy import special, stats

import bayestwin as bt

counts, a, b = np.array([3, 0, 2, 5, 1, 4, 2, 2]), 2.5, 0.8

with pm.Model() as model:
    pm.Poisson("y", pm.Gamma("rate", alpha=a, beta=b), observed=counts)

a_n, b_n = a + counts.sum(), b + len(counts)
posterior = stats.gamma(a_n, scale=1 / b_n)

reference = bt.Reference(
    marginals={"rate": posterior},
    logpdf=lambda values: posterior.logpdf(values["rate"]),
    log_evidence=(a * np.log(b) - special.gammaln(a))
    - (a_n * np.log(b_n) - special.gammaln(a_n))
    - special.gammaln(counts + 1).sum(),
)
