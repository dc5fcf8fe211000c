"""The section [dynamics], with its formulas evaluated and its checkpoints laid out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sde
from verification._scenario import _schema
from verification._scenario._messages import blaming

_CHECKPOINTS = _schema.Dynamics.model_fields["checkpoints"].default
_TIMES_TRIED = 1001


class Dynamics:
    """Formulas may use `known` (the model's constants, n and d), sigma0, and beta where it is a constant."""

    def __init__(self, section: _schema.Dynamics, known: Mapping[str, Any]) -> None:
        _check_keys(section)
        self._known = {**known, "sigma0": section.sigma0}
        self.times = _times(section)
        self.steps = _steps(section)
        self.schedule: str | None = None  # beta's formula, if it depends on the time
        self.beta: float | None = None
        if isinstance(section.beta, str) and "t" in _names("beta", section.beta):
            self.schedule = section.beta
            self.schedule_constants = self._used("beta", section.beta, ["t"])
            if section.time:
                self._evaluate("beta", section.beta, t=np.linspace(0, section.time, _TIMES_TRIED))
        elif section.beta is not None:
            self.beta = self._known["beta"] = float(self._evaluate("beta", section.beta))

        self.step_sizes: NDArray[np.float64] | None = None
        self.temperature: dict[str, Any] = {"beta": self.beta}  # the chain's: beta or noise, for each step
        if section.steps and section.step_size:
            k = np.arange(1.0, section.steps + 1)
            self.step_sizes = eta = self._evaluate("step_size", section.step_size, k=k)
            if self.schedule:
                self.temperature = {"beta": self._evaluate("beta", self.schedule, t=np.cumsum(eta))}
            elif section.noise:
                self.temperature = {"noise": self._evaluate("noise", section.noise, k=k, eta=eta)}
        if self.beta is None and "beta" in _names("weight_decay", section.weight_decay):
            raise sde.InputError("dynamics.weight_decay uses beta, which is not a constant here: give a number")
        self.weight_decay = float(self._evaluate("weight_decay", section.weight_decay))

    def _used(self, key: str, formula: str, varying: list[str]) -> dict[str, Any]:
        return {name: self._known[name] for name in _names(key, formula) if name in self._known.keys() - varying}

    def _evaluate(self, key: str, value: Any, **varying: NDArray[np.float64]) -> NDArray[np.float64]:
        """The key's value at each value of the names that vary, checked to be positive."""
        if isinstance(value, str):
            constants = {name: number for name, number in self._known.items() if name not in varying}
            with blaming(f"dynamics.{key}"):
                value = sde.Objective(value, list(varying), (), constants).at([])(*varying.values())
        values = value + np.zeros(np.broadcast_shapes(*(array.shape for array in varying.values())))
        zero_allowed = key == "weight_decay"
        for index in np.flatnonzero(~(np.isfinite(values) & (values >= 0 if zero_allowed else values > 0)))[:1]:
            where = "".join(f" at {name} = {array[index]:g}" for name, array in list(varying.items())[:1])
            sign = "at least 0" if zero_allowed else "positive"
            raise sde.InputError(f"dynamics.{key} must be finite and {sign}, but is {values.flat[index]:g}{where}")
        return values


def _names(key: str, value: Any) -> set[str]:
    if not isinstance(value, str):
        return set()
    with blaming(f"dynamics.{key}"):
        return {node.name for node in sde.walk(sde.parse(value)) if isinstance(node, sde.Name | sde.Component)}


def _check_keys(section: _schema.Dynamics) -> None:
    problems = {
        "missing key dynamics.beta: add beta = ... to [dynamics]": section.beta is None and section.noise is None,
        "dynamics.noise takes the place of dynamics.beta: give only one": None not in (section.beta, section.noise),
        "dynamics.time needs beta, since dynamics.noise describes only a chain": section.time and section.noise,
        "missing key dynamics.step_size: add it, or remove steps": section.steps and not section.step_size,
        "missing key dynamics.steps: add it, or remove step_size": section.step_size and not section.steps,
        "missing key dynamics.time: add time = ..., or steps and step_size": not (section.time or section.steps),
    }
    for message, present in problems.items():
        if present:
            raise sde.InputError(message)
    if isinstance(section.step_size, list) and len(section.step_size) != section.steps:
        raise sde.InputError(f"dynamics.step_size has {len(section.step_size)} entries for {section.steps} steps")


def _times(section: _schema.Dynamics) -> NDArray[np.float64] | None:
    if section.time is None:
        return None
    if isinstance(section.checkpoints, list):
        return _listed(section.checkpoints, section.time, "time")
    return np.append(section.time * np.arange(1, section.checkpoints) / section.checkpoints, section.time)


def _steps(section: _schema.Dynamics) -> NDArray[np.int64] | None:
    """A list of checkpoints is of times; it is of steps where the scenario has no time."""
    if section.steps is None:
        return None
    if isinstance(section.checkpoints, list) and section.time is None:
        if any(step % 1 for step in section.checkpoints):
            raise sde.InputError("dynamics.checkpoints must be step numbers, since there is no dynamics.time")
        return _listed(section.checkpoints, section.steps, "steps").astype(np.int64)
    count = section.checkpoints if isinstance(section.checkpoints, int) else _CHECKPOINTS
    return np.unique(-(-section.steps * np.arange(1, count + 1, dtype=np.int64) // count))


def _listed(checkpoints: list[float], horizon: float, key: str) -> NDArray[np.float64]:
    if max(checkpoints) > horizon:
        raise sde.InputError(f"dynamics.checkpoints has {max(checkpoints):g}, beyond dynamics.{key} = {horizon:g}")
    return np.unique([float(point) for point in (*checkpoints, horizon) if point > 0])
