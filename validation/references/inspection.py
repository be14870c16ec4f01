"""The density that quadrature and the other engines need, or the reason why there is none."""

from bayestwin.density.interface import Density
from bayestwin.errors import InputError
from bayestwin.reference import Declined
from bayestwin.validation.references.own_density import OwnDensity


def density_for(density: Density) -> OwnDensity:
    if density.discrete:
        raise Declined("some parameters are discrete")
    try:
        return OwnDensity(density)
    except InputError as refusal:
        raise Declined(str(refusal)) from refusal
