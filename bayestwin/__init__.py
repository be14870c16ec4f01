"""Check MCMC and SMC results against exact answers."""
