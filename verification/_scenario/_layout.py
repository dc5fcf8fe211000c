"""How a table was saved: its delimiter, its decimal mark and its header row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable

import sde

Line = tuple[int, list[str]]  # the row's number as a spreadsheet shows it, and its cells

_SAMPLE = 200
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "?", "-", "--", ".", "inf", "-inf", "infinity"}
_DAMAGED = re.compile(r"[-+<>~]?[\d.,]*\d[\d.,]*\S?[\d.,]*|#[A-Z/0]+[!?]")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}'\u2019 \u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[-+\u2212]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def split(text: str, delimiter: str) -> Iterable[Line]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, start=1):
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
    except csv.Error as error:
        raise sde.InputError(f"line {reader.line_num} is not part of a table ({error})") from None


def find_delimiter(text: str, columns_needed: int, names: Collection[str], decimal: str | None) -> str:
    """The delimiter that parts numbers from their neighbours. A comma comes late, since it may be a decimal mark."""
    lines = [line for line in text.splitlines()[:_SAMPLE] if line.strip()]
    sample = "\n".join(lines)
    votes = {
        delimiter: sum(len(cells) > 1 and any(map(is_number, cells)) for _, cells in split(sample, delimiter))
        for delimiter in "\t;|, "
    }
    alone = [cells[0] for _, cells in split(sample, ";") if len(cells) == 1 and is_number(cells[0])]
    most = max(len(alone), *votes.values())
    if decimal == "," and alone and not any('"' in line for line in lines):
        votes[","] = 0
    delimiter = next((delimiter for delimiter, count in votes.items() if 2 * count > most), ";")
    with_comma = [cell for cell in alone if "," in cell]
    if delimiter != "," or columns_needed > 1 or 2 * len(with_comma) <= votes[","] or decimal == ".":
        return delimiter
    # Rows such as 1,5 are one number or two. A header tells which, and so does a 0 that no whole number would have.
    heading = [cells for _, cells in split(sample, ",") if not any(map(is_number, cells))]
    if heading and len(heading[-1]) > 1 and _names_column(heading[-1], names):
        return ","
    if any(re.search(r"^-0,|,0\d", cell) for cell in with_comma) or (heading and len(heading[-1]) == 1):
        return ";"
    if heading and len(with_comma) == len(alone):
        return ","
    raise sde.InputError(
        f"{with_comma[0]!r} is ambiguous: it may be one number with a decimal comma, or two columns. "
        'Add decimal = "," or delimiter = "," beside the file\'s name'
    )


def find_header(lines: list[Line], names: Collection[str], header: bool | None) -> tuple[list[str] | None, int]:
    """The header's cells, if there is one, and where the data start. A row that may be data is never passed over."""
    sample = [cells for _, cells in lines[:_SAMPLE]]
    tally = Counter(column for cells in sample for column, cell in enumerate(cells) if is_number(cell))
    if not tally:
        raise sde.InputError("there are no numbers in it")
    numeric = [column for column, count in tally.items() if 2 * count > max(tally.values())]
    rows = [[cells[column] if column < len(cells) else "" for column in numeric] for cells in sample]
    start = next((index for index, row in enumerate(rows) if all(map(is_number, row))), len(rows))
    if header is False:
        return None, 0
    named = [index for index in range(start) if _names_column(sample[index], names)]
    if named:
        start = max(reversed(named), key=lambda index: sum(map(bool, sample[index]))) + 1
    else:
        while start and _may_be_data(rows[start - 1]):
            start -= 1
    if named or (start and 2 * sum(map(bool, rows[start - 1])) > len(numeric)):
        return _without_comment_sign(sample[start - 1], max(map(len, sample[start:]), default=0)), start
    return (sample[start], start + 1) if header and start < len(sample) else (None, start)


def find_decimal(cells: Collection[str], delimiter: str) -> str:
    """The decimal mark of these cells."""
    fits = {mark: {cell for cell in cells if pattern.fullmatch(cell)} for mark, pattern in NUMBER.items()}
    mark = "," if len(fits[","] - fits["."]) > len(fits["."] - fits[","]) else "."
    other = "." if mark == "," else ","
    # The other mark in such a cell can only set off thousands, if 1,234,567 or 1,234.5 shows that the file does so.
    doubtful = [cell for cell in fits["."] & fits[","] if other in cell]
    if not doubtful or any(other in cell for cell in fits[mark] - fits[other]):
        return mark
    if delimiter == ";" and not any("." in cell for cell in cells):
        return ","
    raise sde.InputError(
        f"{min(doubtful)!r} is ambiguous: its {other!r} may be a decimal mark or set off thousands. "
        'Add decimal = "," or decimal = "." beside the file\'s name'
    )


def _names_column(cells: list[str], names: Collection[str]) -> bool:
    return not {cell.casefold() for cell in cells}.isdisjoint(name.casefold() for name in names)


def _may_be_data(cells: list[str]) -> bool:
    if any(is_number(cell) or _DAMAGED.fullmatch(cell) for cell in cells):
        return True
    return all(cell.lower() in _MISSING for cell in cells)


def _without_comment_sign(cells: list[str], width: int) -> list[str]:
    """numpy.savetxt starts its header with "# "."""
    return cells[1:] if cells[0] == "#" and len(cells) > width else [cells[0].removeprefix("# "), *cells[1:]]
