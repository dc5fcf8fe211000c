"""Refusing, with the cause, what the grid engines cannot be asked."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import sde
from fokker_planck._observables import Accumulated, Between, Entropy, Fisher, Mean, Observable, Rate, underlying
from fokker_planck._stationary import Stationary

MOST_DIMENSIONS = 3


def check_request(p: Any, q: Any, observables: Sequence[Observable], rtol: float, atol: float) -> list[Observable]:
    """The observables, with each function to be averaged as a field."""
    for name, value in (("rtol", rtol), ("atol", atol)):
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise sde.InputError(f"{name} must be a finite number of at least 0, not {value!r}")
    if rtol == 0 and atol == 0:
        raise sde.InputError("rtol and atol cannot both be 0")
    if p.dimension > MOST_DIMENSIONS:
        raise sde.InputError(
            f"a grid serves at most {MOST_DIMENSIONS} dimensions, and the process has {p.dimension}: "
            'use sde.simulate for means, and sde.divergence(..., law="path") for an upper bound on a divergence'
        )
    if isinstance(p, Stationary):
        if isinstance(q, sde.Diffusion | sde.SGLD):
            raise sde.InputError(
                "put the process first and the stationary law second, with fp.Between(..., reverse=True)"
            )
        p = p.process
    if q is not None:
        _check_pair(p, q)
    return [_checked(observable, p, q) for observable in observables]


def _check_pair(p: Any, q: Any) -> None:
    if isinstance(q, sde.Gaussian):
        q.resized(p.dimension)
        return
    if not isinstance(q, Stationary | (sde.SGLD if isinstance(p, sde.SGLD) else sde.Diffusion)):
        kind = "a chain" if isinstance(p, sde.SGLD) else "a diffusion"
        raise sde.InputError(f"q must be {kind} like p, an sde.Gaussian or a stationary law, not {q!r}")
    other = q.process if isinstance(q, Stationary) else q
    if other.dimension != p.dimension:
        raise sde.InputError(f"p has {p.dimension} variable(s) and q has {other.dimension}")
    if other.variables != p.variables and set(other.variables) == set(p.variables):
        raise sde.InputError(f"p and q have their variables in different orders: {p.variables} and {other.variables}")
    walls = [(getattr(process, "domain", None), getattr(process, "boundary", None)) for process in (p, other)]
    if walls[0] != walls[1]:
        raise sde.InputError(f"p and q must have the same domain and boundary, not {walls[0]} and {walls[1]}")


def _checked(observable: Any, p: Any, q: Any) -> Any:
    if not isinstance(observable, Observable):
        raise sde.InputError(f"expected an observable such as fp.Mean or fp.Between, not {observable!r}")
    inner = underlying(observable)
    if inner is not observable:
        if isinstance(p, sde.SGLD):
            raise sde.InputError("rates and integrals over time are for diffusions; for a chain, ask for every step")
        if not isinstance(inner, Mean | Between | Fisher | Entropy):
            raise sde.InputError(f"a rate or an integral is of a mean, a divergence or the entropy, not {inner!r}")
        assert isinstance(observable, Rate | Accumulated)
        return replace(observable, observable=_checked(inner, p, q))
    if q is None and (isinstance(inner, Between | Fisher) or (isinstance(inner, Mean) and inner.of != "p")):
        raise sde.InputError("this measurement needs a second law, but q is None")
    return replace(inner, f=p.field(inner.f)) if isinstance(inner, Mean) and not hasattr(inner.f, "fields") else inner
