"""The words of statements, measured on sample paths where there are too many dimensions for a grid.

Importing a module registers its words.
"""

from verification._trajectories import _divergences, _means, _population  # noqa: F401
