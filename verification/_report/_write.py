"""Filling the output directory. All is made in memory first, so a failure leaves earlier results whole."""

import json
from collections.abc import Iterable
from pathlib import Path

import sde
from verification import _json
from verification._files import file_stems, write_atomically
from verification._report._figure import figure_files
from verification._report._pages import Picture, render
from verification._report._scaling_figure import scaling_files
lazy from verification import Results, Sweep


def write_report(results: Results, directory: Path, *, pdf: bool) -> Path:
    """Write the outputs of a run, an audit or a search."""
    stems = file_stems([(check.scenario, check.claim) for check in results.checks])
    pictures = _drawn(stems, figure_files(results.checks, pdf))
    page = render("audit.html" if results.is_audit else "run.html", results=results, pictures=pictures)
    return _write(directory, results, pictures, {"report.html": page})


def write_sweep_report(sweep: Sweep, directory: Path, *, pdf: bool) -> Path:
    """Write the outputs of a sweep."""
    stems = file_stems([(scaling.title, scaling.key) for scaling in sweep.scalings])
    pictures = _drawn(stems, scaling_files(sweep.scalings, pdf))
    page = render("sweep.html", results=sweep.results, sweep=sweep, pictures=pictures)
    return _write(directory, sweep.results, pictures, sweep.tables() | {"report.html": page})


def _drawn(stems: list[str], figures: Iterable[dict[str, bytes]]) -> list[Picture]:
    pictures = []
    with sde.progress(len(stems), "figures") as advance:
        for files, stem in zip(figures, stems, strict=True):
            pictures.append(Picture(stem, files))
            advance(1)
    return pictures


def _write(directory: Path, results: Results, pictures: list[Picture], pages: dict[str, str]) -> Path:
    files: dict[str, str | bytes] = {
        f"figures/{picture.stem}.{kind}": content for picture in pictures for kind, content in picture.files.items()
    }
    files |= pages
    stale = _earlier_files(directory) - set(files)
    files["results.json"] = _json.dumps(results.to_dict() | {"files": list(files)})
    for name, content in files.items():
        write_atomically(directory / name, content)
    for name in stale:
        (directory / name).unlink()
    return directory / "report.html"


def _earlier_files(directory: Path) -> set[str]:
    """What the last run wrote here, which would pass for this run's if it stayed. Other files are the user's."""
    try:
        listed = set(json.loads((directory / "results.json").read_bytes())["files"])
    except OSError, ValueError, KeyError, TypeError:
        return set()
    ours = ("figures/*.svg", "figures/*.pdf", "sweep.csv", "sweep.json", "exponents.csv")
    return listed & {path.relative_to(directory).as_posix() for pattern in ours for path in directory.glob(pattern)}
