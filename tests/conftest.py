import os
import sys

os.environ["MPLBACKEND"] = "Agg"

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", max_examples=2000, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def strict_arithmetic():
    # Underflow is normal in the tails of a density.
    with np.errstate(all="raise", under="ignore"):
        yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def build():
    """A one-dimensional scenario from a few keywords; the rest go to [dynamics]."""
    import verification

    def scenario(objective, points=(0, 1), counts=(50, 50), *, loss=None, replace=None, extra=None, **dynamics):
        data = {"points": [[point] for point in points], "counts": list(counts)}
        document = {
            "name": "test",
            "model": {"variables": ["w"], "features": ["z"], "objective": objective, "loss": loss or objective},
            "data": data | ({"replace": {"index": replace[0], "with": [replace[1]]}} if replace else {}),
            "dynamics": {"beta": 1.0, "sigma0": 1.0} | dynamics,
        }
        return verification.Scenario.from_dict(document | (extra or {}))

    return scenario
