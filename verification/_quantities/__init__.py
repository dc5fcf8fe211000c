"""The vocabulary of statements, and its evaluation on a scenario. Importing a module registers its words."""

from verification._quantities import _calculus, _conditions, _failure, _gradients, _measured, _population, _settings  # noqa: F401
from verification._quantities._context import Notes, Quantities, Workspace
from verification._quantities._data_sets import expectation
from verification._quantities._estimate import Estimate
from verification._quantities._expression import compiled
from verification._quantities._laws import law
from verification._quantities._measured import DIVERGENCES, divergence_of
from verification._quantities._validation import validate
from verification._quantities._vocabulary import CONDITIONS, VOCABULARY, NotApplicable, condition, quantity, sampled

__all__ = [
    "CONDITIONS",
    "DIVERGENCES",
    "VOCABULARY",
    "Estimate",
    "NotApplicable",
    "Notes",
    "Quantities",
    "Workspace",
    "compiled",
    "condition",
    "divergence_of",
    "expectation",
    "law",
    "quantity",
    "sampled",
    "validate",
]
