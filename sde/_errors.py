"""What the packages raise and warn."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause."""


class FormulaError(InputError):
    """A formula that cannot be read, or that uses a name wrongly."""

    @classmethod
    def at(cls, text: str, position: int, problem: str) -> FormulaError:
        shown = text if len(text) <= 80 else f"...{text[max(0, position - 35) : position + 35]}..."
        return cls(f"{problem} at position {position + 1} of {shown!r}")

    @classmethod
    def unknown(cls, text: str, position: int, what: str, name: str, known: Iterable[str]) -> FormulaError:
        known = sorted(known)
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(known[:40]) or 'none'}"
        return cls(f"{cls.at(text, position, f'unknown {what} {name!r}')}: {hint}")


class ConvergenceWarning(UserWarning):
    """The tolerance was not met. The values returned still carry their true errors."""
