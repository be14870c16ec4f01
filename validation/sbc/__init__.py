"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).

If θ comes from the prior and y from p(y | θ), then θ is a draw from p(θ | y), so its rank among
right posterior draws is uniform. So is the rank of any function of θ and y.
"""
