"""The finished points of a sweep, each filed under a digest of everything that its result depends on."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verification import _json
from verification._files import write_atomically
from verification._results import Check, installed_versions
lazy from verification import Claim, Scenario


class Store:
    """Keeps nothing when there is no directory, or when a claim is a Python object, whose code may have changed."""

    def __init__(
        self,
        directory: str | Path | None,
        scenario: Scenario,
        claims: Sequence[str | Claim] | None,
        options: dict[str, Any],
    ) -> None:
        self._folder = None
        if directory is not None and all(isinstance(claim, str) for claim in claims or ()):
            self._folder = Path(directory) / "points"
            self._common = _digest([scenario.to_dict(), claims, options, installed_versions()])

    def read(self, point: dict[str, Any]) -> list[Check] | None:
        """The checks kept for this point; None if there are none or their file is damaged."""
        if not (path := self._path(point)):
            return None
        try:
            return [Check.from_dict(entry) for entry in json.loads(path.read_bytes())]
        except OSError, ValueError, TypeError:
            return None

    def write(self, point: dict[str, Any], checks: list[Check]) -> None:
        if path := self._path(point):
            write_atomically(path, _json.dumps([check.to_dict() for check in checks]))

    def _path(self, point: dict[str, Any]) -> Path | None:
        return self._folder and self._folder / f"{_digest([self._common, sorted(point.items())])}.json"


def _digest(content: Any) -> str:
    return hashlib.sha256(_json.dumps(content).encode()).hexdigest()[:32]
