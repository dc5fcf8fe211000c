"""What a process is (formulas, objectives, data, diffusions, SGLD) and its sample paths."""

import lazy_loader

# The export list is __init__.pyi. Names load on first use, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
