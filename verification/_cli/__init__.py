"""The command `sgld-verify`. Heavy libraries are imported inside the commands, so that help comes at once."""

from verification._cli._main import main

__all__ = ["main"]
