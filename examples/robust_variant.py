"""lecture_model.py with Student-t noise, which discounts the gain of 4.6 and ends the conjugacy.

There is no `reference` to give, so bayestwin integrates the model's own density.

bayestwin validate examples/robust_variant.py
bayestwin evidence examples/lecture_model.py examples/robust_variant.py
"""

import pymc as pm

gain = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]

with pm.Model() as model:
    lam = pm.Gamma("lam", alpha=1.2, beta=0.9)
    mu = pm.Normal("mu", 0.0, tau=0.1 * lam)
    pm.StudentT("y", nu=3, mu=mu, lam=lam, observed=gain)
