"""The scenario files that ship with the package."""

from pathlib import Path


def built_in_scenarios() -> dict[str, Path]:
    """The file of each built-in scenario, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parents[1] / "scenarios").glob("*.toml"))}
