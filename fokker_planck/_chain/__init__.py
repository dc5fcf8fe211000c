"""The exact law of an SGLD chain, marginal over its noise and its batches."""

from fokker_planck._chain._measure import measure_chain

__all__ = ["measure_chain"]
