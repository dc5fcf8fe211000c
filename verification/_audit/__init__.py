"""Each false printed statement on its counterexample, beside its correction."""

from verification._audit._run import audit

__all__ = ["audit"]
