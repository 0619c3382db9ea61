"""Test strength in Python: what the probe is to watch or try, and what it has found."""

from boundline_plugins.runners.python.strength.orders import orders_for
from boundline_plugins.runners.python.strength.results import read_statements

__all__ = ["orders_for", "read_statements"]
