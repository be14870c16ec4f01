"""The lecture's Gaussian on Student's sleep data, against its closed form.

bayestwin validate examples/lecture_model.py
"""

import pymc as pm

import bayestwin as bt

gain = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]

with pm.Model() as model:
    lam = pm.Gamma("lam", alpha=1.2, beta=0.9)
    mu = pm.Normal("mu", 0.0, tau=0.1 * lam)
    pm.Normal("y", mu, tau=lam, observed=gain)

reference = bt.analytic.Gaussian(g=1.2, h=0.9, gamma=0.1).fit(gain)
