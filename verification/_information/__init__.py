"""Information between the weights and the data, from the exact laws on every data set of a finite population.

Importing this package registers its words.
"""

from verification._information import _words  # noqa: F401
from verification._information._incoherence import exact_incoherence

__all__ = ["exact_incoherence"]
