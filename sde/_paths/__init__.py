"""Sample paths of diffusions and SGLD chains, and what is measured along them."""

from ._divergence import divergence
from ._energy import trajectory_energy
from ._incoherence import incoherence
from ._run import Run
from ._simulation import simulate

__all__ = ["Run", "divergence", "incoherence", "simulate", "trajectory_energy"]
