"""What the declarations of the paper's claims share."""

from collections.abc import Sequence
from typing import Any

from verification._claim import Claim

PAPER = "Mou, Wang, Zhai and Zheng (arXiv 2017)"


def paper(name: str, place: str, title: str, statement: str, assume: Sequence[str] = (), **options: Any) -> Claim:
    """A claim of the paper, which takes beta to be constant throughout. An id that ends in .printed is false."""
    status = "false" if name.endswith(".printed") else "true"
    assume = ["beta is constant", *assume]
    return Claim(name, statement, assume=assume, title=title, source=f"{PAPER}, {place}", status=status, **options)
