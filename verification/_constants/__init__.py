"""The constants of a model, as suprema over all of R^d and over every data point."""

from verification._constants._constant import NAMES, Constant
from verification._constants._find import find_constant

__all__ = ["NAMES", "Constant", "find_constant"]
