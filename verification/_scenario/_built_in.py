"""The scenario files that ship with the package."""

import tomllib
from pathlib import Path


def built_in_scenarios() -> dict[str, Path]:
    """The file of each built-in scenario, by name. Those with a diffusion, which most claims need, are first."""
    paths = (Path(__file__).parents[1] / "scenarios").glob("*.toml")
    order = sorted((("time" not in tomllib.loads(path.read_text("utf-8"))["dynamics"]), path) for path in paths)
    return {path.stem: path for _, path in order}
