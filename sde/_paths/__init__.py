"""Sample paths of diffusions and SGLD chains, and what is measured along them."""

from ._divergence import divergence
from ._run import Run, simulate

__all__ = ["Run", "divergence", "simulate"]
