"""Looking for the instance on which a claim comes closest to failing, or fails."""

from verification._search._search import SearchResult, search

__all__ = ["SearchResult", "search"]
