"""The Markov moves of tempering, one in each file."""

from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood.dequantised import Dequantised
from bayestwin.marginal_likelihood.moves.crank_nicolson import CrankNicolson
from bayestwin.marginal_likelihood.moves.hamiltonian import Hamiltonian
from bayestwin.marginal_likelihood.moves.interface import Move, Particles
from bayestwin.marginal_likelihood.moves.single_site import SingleSite
from bayestwin.marginal_likelihood.proposal import count_modes

# Up to this many parameters, moves without a gradient are the quicker.
MOST_WITHOUT_GRADIENT = 40


def default_move(density: Density) -> Move:
    if isinstance(density, Dequantised):
        return SingleSite()
    if density.size > MOST_WITHOUT_GRADIENT and density.has("prior and likelihood gradients"):
        return Hamiltonian()
    return CrankNicolson()


def last_move(density: Density, particles: Particles) -> Move | None:
    """Moves under a fitted q are slow to fill what q fits poorly, and the evidence then lacks it.

    Gradients fill it, if the posterior has one mode for a transport to follow.
    """
    if not isinstance(default_move(density), CrankNicolson) or count_modes(particles.U) > 1:
        return None
    return Hamiltonian(correlation=0.05, most_moves=8) if density.has("gradient") else None
