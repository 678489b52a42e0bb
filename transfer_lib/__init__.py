"""Transferable adversarial examples: composable attacks, compared at equal measured cost."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so a pipeline stage imports,
# and is rerun by, only the code that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
