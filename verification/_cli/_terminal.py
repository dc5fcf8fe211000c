"""Tables and messages in the terminal. Markup is off everywhere, so users' names print as they are."""

import itertools
import os
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from verification import _wording
lazy from verification import Check, Claim, Results, Sweep

_COLOURS = {"violated": "bold red", "inconclusive": "yellow", "tight": "cyan", "holds": "green"}
_SETTLED = ("holds", "tight")
_FEW_CHECKS = 20
_WHOLE_ID = 24  # in a narrow terminal the other columns fold first
_BAR = 10
_PIPE_WIDTH = 160


def say(message: str) -> None:
    _write(_wording.printable(message))


def complain(kind: str, message: str) -> None:
    console = _console(stderr=True)
    console.print(f"{kind}:", style="bold red" if kind == "error" else "yellow", end=" ")
    console.print(_wording.printable(message), soft_wrap=True)


def show_checks(results: Results) -> None:
    """One line a check, then the reasons, each said once."""
    table = _table("scenario", "claim", "verdict", "recorded" if results.is_audit else "used", "ratio")
    table.columns[1].min_width = min(_WHOLE_ID, max((len(check.claim) for check in results.checks), default=0))
    for _, group in itertools.groupby(results.checks, key=lambda check: check.scenario):
        for row, check in enumerate(group):
            remark = (check.expected or "") if results.is_audit else _bar(check.ratio)
            if "quantile" in check.details and not check.ratio and not results.is_audit:
                remark = f"{_bar(check.details['quantile'])} of the radius"
            cells = "" if row else check.scenario, check.claim, check.verdict, remark, _wording.ratio(check.ratio)
            _add_row(table, *cells)
    _show(table)
    # Remarks on claims that hold would bury the others in a long run. The report has them all.
    brief = len(results.checks) > _FEW_CHECKS
    _show_reasons([check for check in results.checks if not (brief and check.verdict in _SETTLED)])
    _show_counts(results)


def show_sweep(sweep: Sweep) -> None:
    """Both sides at each point, then the exponents."""
    table = _table("claim", *sweep.vary, "verdict", "measured", "bound", "ratio")
    claims = list(dict.fromkeys(row["claim"] for row in sweep.rows))
    for row in sorted(sweep.rows, key=lambda row: claims.index(row["claim"])):
        values = (_wording.number(row[key], 6) for key in sweep.vary)
        sides = (_wording.number(row[side]) for side in ("measured", "bound"))
        _add_row(table, row["claim"], *values, row["verdict"], *sides, _wording.ratio(row["ratio"]))
    _show(table)
    _show_reasons([check for check in sweep.checks if check.verdict not in (*_SETTLED, "violated")])
    if sweep.scalings:
        table = _table("claim", "against", "exponent of measured", "exponent of bound")
        for scaling in sweep.scalings:
            _add_row(table, scaling.title, scaling.key, str(scaling.measured or "none"), str(scaling.bound or "none"))
        _show(table)
    _show_counts(sweep.results)


def show_catalogue(claims: Mapping[str, Claim], scenarios: Mapping[str, Path]) -> None:
    table = _table("claim", "status", "says")
    for name, claim in claims.items():
        _add_row(table, name, claim.status, claim.title or claim.statement)
    _show(table)
    table = _table("scenario", "description")
    for name, path in scenarios.items():
        _add_row(table, name, " ".join(tomllib.loads(path.read_text("utf-8")).get("description", "").split()))
    _show(table)


def _show_reasons(checks: list[Check]) -> None:
    several = len({check.scenario for check in checks}) > 1
    reasons: dict[str, dict[str, list[str]]] = {}
    for check in checks:
        if check.reason and not check.as_recorded:
            reasons.setdefault(check.reason, {}).setdefault(check.scenario, []).append(check.claim)
    for reason, places in reasons.items():
        named = (", ".join(claims) + f" on {scenario}" * several for scenario, claims in places.items())
        say(f" {'; '.join(named)}: {reason}")
    if reasons:
        say("")


def _show_counts(results: Results) -> None:
    counts = ", ".join(f"{count} {_wording.verdict(verdict)}" for verdict, count in results.counts.items())
    say(f"{len(results.checks)} check{'s' * (len(results.checks) != 1)}: {counts}")
    if results.is_audit:
        differing = sum(not check.as_recorded for check in results.checks)
        say(f"{differing} came out otherwise than recorded." if differing else "All came out as recorded.")


def _bar(ratio: float | None) -> str:
    if ratio is None or not ratio >= 0:
        return ""
    full, empty = "█·" if _console().encoding.startswith("utf") else "#."
    return (full * round(_BAR * min(ratio, 1))).ljust(_BAR, empty)


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:  # a log or a pipe should get each row on one line
        console.width = _PIPE_WIDTH
    return console


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for heading in headings:
        table.add_column(_cell(heading), overflow="fold")
    return table


def _show(table: Table) -> None:
    console = _console()
    with console.capture() as captured:
        console.print(table)
    _write("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _write(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:  # a reader such as `head` has seen enough, which must not cost the results or the status
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _add_row(table: Table, *cells: str) -> None:
    table.add_row(*map(_cell, cells))


def _cell(text: str) -> Text:
    return Text(_wording.printable(text), style=_COLOURS.get(text, ""))
