"""Stationary laws and the generator whose null vector they are."""
