"""How many paths, which seed and which step the simulator is given, and its runs, shared among claims."""

import math
import warnings
import zlib
from collections.abc import Callable
from typing import Any

import sde
from verification._quantities import NotApplicable, Quantities, law
from verification._quantities._data_sets import MISS_RATE, budget

PATHS = 4000
PATHS_A_DATA_SET = 64
STEPS = 100  # of a diffusion, unless they would be longer than LONGEST_STEP
LONGEST_STEP = 0.05
_STORED_NUMBERS = 30_000_000


def path_count(q: Quantities) -> int:
    """The scenario's budget. While S ranges over data sets each gets a few paths, and more if the sets are few."""
    paths = int(q.scenario.budget.get("paths") or PATHS)
    if q.data is None:
        return q.effort * paths
    others = len(q.scenario.population.points) - 1
    spare = budget(q) // math.comb(q.scenario.data.n + others, others) if others < 20 else 1
    return max(16, paths * PATHS_A_DATA_SET // PATHS) * max(spare, 1)


def accuracy(q: Quantities) -> dict[str, Any]:
    """Bars that hold at all checkpoints at once. A wide one is no failure here: the verdict weighs it."""
    return {"confidence": 1 - MISS_RATE / len(q.at), "atol": math.inf}


def seed(q: Quantities) -> int:
    """Data sets get independent noise, so that it averages out over them."""
    return q.workspace.seed + (0 if q.data is None else zlib.crc32(q.data.counts.tobytes() + q.data.points.tobytes()))


def with_stable_step[Result](q: Quantities, simulate: Callable[..., Result]) -> Result:
    """`simulate(dt=, seed=)`. A scenario names no time step, so one that proves too long for the drift is cut."""
    if q.process == "sgld":
        return simulate(dt=None, seed=seed(q))
    dt = min(LONGEST_STEP, float(q.at.max()) / STEPS or LONGEST_STEP) / math.sqrt(q.effort)
    for shorter in (1, 8):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", sde.ConvergenceWarning)
                return simulate(dt=dt / shorter, seed=seed(q))
        except sde.InputError, sde.ConvergenceWarning:
            continue
    return simulate(dt=dt / 64, seed=seed(q))


def simulated(q: Quantities, process: Any) -> sde.Run:
    paths = min(path_count(q), max(16, _STORED_NUMBERS // (len(q.at) * process.dimension)))
    return with_stable_step(q, lambda **options: sde.simulate(process, q.at, paths, **options))


def run(q: Quantities, name: str) -> sde.Run:
    """Paths of a named law. Those of a drawn data set are not kept: there are hundreds of them."""
    if name == "prior":
        return simulated(q.but(at=0 * q.at[:1]), law(q, "S"))
    if not isinstance(process := law(q, name), sde.Diffusion | sde.SGLD):
        raise NotApplicable(f"{name} has no paths, and the scenario has too many dimensions for a grid")
    return simulated(q, process) if q.data is not None else q.cached(("run", name), lambda q: simulated(q, process))
