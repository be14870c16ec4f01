"""The twins' numerical integrals, in one dimension and in a few."""

from bayestwin.errors import QuadratureError

from .integration import Quadrature, integrate

__all__ = ["Quadrature", "QuadratureError", "integrate"]
