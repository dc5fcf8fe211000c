"""Quantities inside one step of a chain, and of a chain that changes its data. Importing this registers their words."""

from verification._within_step import _interpolated, _switched  # noqa: F401
