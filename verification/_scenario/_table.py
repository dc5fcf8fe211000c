"""A data file, read as a table of numbers."""

import itertools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy from bs4 import UnicodeDammit
lazy from numpy.lib.recfunctions import structured_to_unstructured

import sde
from verification import _limits
from verification._scenario import _layout
from verification._scenario._schema import Rows

_SPARE_LINES = 1000  # for titles and empty rows
_TO_PLAIN = {
    decimal: str.maketrans({decimal: ".", "\u2212": "-"} | dict.fromkeys(thousands + "'\u2019 \u00a0\u202f"))
    for decimal, thousands in (".,", ",.")
}


@dataclass
class TextTable:
    """Cells stay text until their column is asked for, so that other columns may hold anything."""

    header: list[str] | None
    width: int
    lines: list[_layout.Line]
    delimiter: str
    decimal: str | None

    @property
    def blank(self) -> list[int]:
        """The columns that are only spacing."""
        rows = [self.header or [], *(cells for _, cells in self.lines)]
        return [column for column in range(self.width) if not any(any(row[column : column + 1]) for row in rows)]

    def numbers(self, columns: list[int]) -> NDArray[np.float64]:
        """These columns, as [row, column]."""
        cells = [row[column] if column < len(row) else "" for _, row in self.lines for column in columns]
        distinct = set(cells)
        decimal = self.decimal or _layout.find_decimal(distinct, self.delimiter)
        is_number, to_plain = _layout.NUMBER[decimal].fullmatch, _TO_PLAIN[decimal]
        value = {cell: float(cell.translate(to_plain)) if is_number(cell) else np.nan for cell in distinct}
        numbers = np.array([value[cell] for cell in cells])
        for position in np.flatnonzero(~np.isfinite(numbers))[:1]:
            row, column, cell = position // len(columns), columns[position % len(columns)], cells[position]
            name = f" ({self.header[column]})" if self.header and self.header[column] else ""
            fault = f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
            if _layout.is_number(cell) and not is_number(cell):
                fault = f"{cell!r} does not use the decimal mark {decimal!r} of the other cells"
            raise sde.InputError(
                f"row {self.lines[row][0]}, column {column + 1}{name}: {fault}. Correct it, or delete the row"
            )
        return numbers.reshape(-1, len(columns))


class ArrayTable:
    """A .npy file. Pickled objects, which could run code, are refused."""

    def __init__(self, path: Path) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, SyntaxError, EOFError) as error:
            raise sde.InputError(f"it is not an array of numbers written by numpy.save ({error})") from None
        self.header = list(array.dtype.names) if array.dtype.names else None
        values = structured_to_unstructured(array) if self.header else array
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
            raise sde.InputError(f"it must hold rows of real numbers, not {values.dtype} of shape {values.shape}")
        _check_rows(len(values))
        self._values = np.array(values, dtype=float).reshape(len(values), -1)
        self.width = self._values.shape[1]
        self.blank: list[int] = []

    def numbers(self, columns: list[int]) -> NDArray[np.float64]:
        """These columns, as [row, column]."""
        numbers = self._values[:, columns]
        for row, column in np.argwhere(~np.isfinite(numbers))[:1]:
            raise sde.InputError(
                f"row {row + 1}, column {columns[column] + 1}: {numbers[row, column]} is not a finite number"
            )
        return numbers


def check_file(path: Path, most_bytes: int) -> None:
    """Refuse what reading would hang on or fill the memory with."""
    size = path.stat().st_size
    if not path.is_file():
        raise sde.InputError("it is not a regular file")
    if size > most_bytes:
        raise sde.InputError(f"its {size:,} bytes are over the limit of {most_bytes:,}")


def read_table(path: Path, options: Rows, columns_needed: int, names: Collection[str]) -> TextTable | ArrayTable:
    """Read a file in which the caller will look for `columns_needed` columns, perhaps under these names."""
    check_file(path, _limits.DATA_BYTES)
    if path.stat().st_size == 0:
        raise sde.InputError("it is empty")
    if path.suffix.lower() == ".npy":
        return ArrayTable(path)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise sde.InputError("it is not text: save the table as CSV (UTF-8), TSV or .npy")
    _check_rows(max(1, text.count("\n") - _SPARE_LINES))  # before the slower count of real rows
    delimiter = options.delimiter or _layout.find_delimiter(text[:1_000_000], columns_needed, names, options.decimal)
    lines = list(itertools.islice(_layout.split(text, delimiter), _limits.ROWS + _SPARE_LINES))
    header, start = _layout.find_header(lines, names, options.header)
    lines = lines[start:]
    _check_rows(len(lines))
    widths = [_filled_width(cells) for _, cells in lines]
    width = _filled_width(header) if header else Counter(widths).most_common(1)[0][0]
    if header and min(widths) == width + 1 and all(cells[0] == str(row) for row, (_, cells) in enumerate(lines, 1)):
        header, width = ["", *header], width + 1  # R leaves the column of row numbers out of the header
    for (number, _), cells in zip(lines, widths, strict=True):
        if cells > width:
            raise sde.InputError(
                f"row {number} has {cells} cells, but {'the header has' if header else 'most rows have'} {width}. "
                f"Look for a stray {delimiter!r} there, or a missing cell in the others"
            )
    return TextTable(header and header[:width], width, lines, delimiter, options.decimal)


def _filled_width(cells: list[str]) -> int:
    """Spreadsheets pad rows with empty cells."""
    return len(cells) if cells[-1] else max(index for index, cell in enumerate(cells, start=1) if cell)


def _check_rows(rows: int) -> None:
    if not rows:
        raise sde.InputError("it has a header but no rows")
    if rows > _limits.ROWS:
        raise sde.InputError(f"it is over the limit of {_limits.ROWS:,} rows. Give distinct rows with counts")
