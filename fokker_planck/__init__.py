"""The law of a process on a grid, and divergences between laws, each with an error bar."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
