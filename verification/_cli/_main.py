"""The entry point: the default command, and the turning of errors and warnings into short messages."""

import io
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import sde
from verification._cli._commands import COMMANDS, app
from verification._cli._terminal import complain

BAD_INPUT = 2
INTERNAL_ERROR = 70  # Python's own status for an exception, 1, would say that a claim is violated


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, and exit with its status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or words[0] not in (*COMMANDS, "--help", "-h", "--version"):
        words.insert(0, "run")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy console or pipe may have no β, which is no reason to fail
        sys.stdout.reconfigure(errors="replace")
    status = 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(words, prog_name="sgld-verify")
    except sde.InputError as error:
        complain("error", str(error))
        status = BAD_INPUT
    except OSError as error:
        complain("error", f"{error.filename}: {error.strerror}" if error.filename else str(error))
        status = BAD_INPUT
    except Exception:
        traceback.print_exc()
        complain("error", "this is a fault in sgld-verify, not in your input; please report it with the text above")
        status = INTERNAL_ERROR
    sys.exit(status)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    complain("warning", str(message))
