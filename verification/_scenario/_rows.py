"""The rows of [data] or [population]: given in place, or read from a file whose columns are matched to features."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import sde
from verification._scenario._messages import blaming, suggestion
from verification._scenario._schema import Column, Rows
from verification._scenario._table import read_table


def read_rows(
    key: str, section: Rows, features: dict[str, int], base: Path, weights: str | None
) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """The points as [row, feature], and the column named `weights` if one is."""
    width = sum(features.values())
    if (section.points is None) == (section.file is None):
        raise sde.InputError(f'{key}: give either points = [[...], ...] or file = "data.csv", and not both')
    if section.points is not None:
        if weights is not None or section.columns:
            raise sde.InputError(f"{key}: columns can be named only in a file, and the points are given in place")
        for index, point in enumerate(section.points):
            check_width(f"{key}.points[{index}]", point, features)
        return np.array(section.points), None
    for name, columns in section.columns.items():
        if name not in features:
            raise sde.InputError(f"{key}.columns: {name} is not one of model.features: {suggestion(name, features)}")
        check_width(f"{key}.columns.{name}", columns, {name: features[name]})
    extra = [] if weights is None else [weights]
    chosen = [column for columns in section.columns.values() for column in columns if isinstance(column, str)]
    numbered = [column + 1 for columns in section.columns.values() for column in columns if isinstance(column, int)]
    path = base / str(section.file)
    with blaming(f"{key}.file: {path}"):
        table = read_table(path, section, max([width + len(extra), *numbered]), [*features, *chosen, *extra])
        header = table.header or [""] * table.width
        reserved = [_position(name, header) for name in extra]
        numbers = table.numbers(_match(features, section.columns, header, reserved + table.blank) + reserved)
    return numbers[:, :width], numbers[:, width] if extra else None


def check_width(key: str, entries: list[float] | list[Column], features: dict[str, int]) -> None:
    """Refuse a row that does not have one entry for each coordinate of the features."""
    if len(entries) != sum(features.values()):
        names = ", ".join(name if size == 1 else f"{size} for {name}" for name, size in features.items())
        raise sde.InputError(f"{key} has {len(entries)} entries, but needs {sum(features.values())} ({names})")


def _match(features: dict[str, int], chosen: dict[str, list[Column]], header: list[str], taken: list[int]) -> list[int]:
    """The column of each coordinate: as chosen, else by header, else the remaining columns in order."""
    found: dict[str, list[int]] = {}
    for name, size in features.items():
        if name in chosen:
            found[name] = [_position(column, header) for column in chosen[name]]
        elif size == 1 and _headed(name, header) and (name in header or name.swapcase() not in features):
            found[name] = [_position(name, header)]
        elif len(numbered := _numbered(name, header)) == size > 1:
            found[name] = numbered
    used = {*taken, *(column for columns in found.values() for column in columns)}
    free = [column for column in range(len(header)) if column not in used]
    unmatched = {name: size for name, size in features.items() if name not in found}
    needed = sum(unmatched.values())
    if len(free) > needed and any(header):
        free = [column for column in free if header[column]]  # pandas and R leave their index column unnamed
    if unmatched and len(free) != needed:
        name = next(iter(unmatched))
        example = f'"{header[free[0]]}"' if free and header[free[0]] else "0"
        listing = f" ({', '.join(header[column] for column in free[:40])})" if any(header) and free else ""
        raise sde.InputError(
            f"{needed} column(s) are needed for {', '.join(unmatched)}, and the file has {len(free)}{listing}. "
            f"Say which, as in columns = {{ {name} = {example if unmatched[name] == 1 else f'[{example}, ...]'} }}"
        )
    remaining = iter(free)
    found |= {name: [next(remaining) for _ in range(size)] for name, size in unmatched.items()}
    return [column for name in features for column in found[name]]


def _headed(name: str, header: list[str]) -> list[int]:
    """The columns with this heading; case matters only where it tells columns apart."""
    exact = [column for column, heading in enumerate(header) if heading == name]
    return exact or [column for column, heading in enumerate(header) if heading.casefold() == name.casefold()]


def _numbered(name: str, header: list[str]) -> list[int]:
    """The columns headed x1, x2, ... or x_0, x_1, ..., in the order of their numbers."""
    matches = [re.fullmatch(rf"{re.escape(name)}[_ .\[]?(\d{{1,9}})\]?", heading, re.IGNORECASE) for heading in header]
    return [column for _, column in sorted((int(match[1]), column) for column, match in enumerate(matches) if match)]


def _position(column: Column, header: list[str]) -> int:
    if isinstance(column, int):
        if column >= len(header):
            raise sde.InputError(f"there is no column {column}: its {len(header)} columns count from 0")
        return column
    if not any(header):
        raise sde.InputError(f"it has no header in which to find {column!r}: choose columns by number, from 0")
    positions = _headed(column, header)
    if not positions:
        raise sde.InputError(f"there is no column {column!r}: {suggestion(column, filter(None, header))}")
    if len(positions) > 1:
        raise sde.InputError(f"{len(positions)} columns are headed {column!r}: choose one by number, from 0")
    return positions[0]
