"""The rules, one module for each part of a request.

The order of these imports is the order in which faults are reported and repaired: the body's shape
first, since a fix there can change what the later rules see.
"""

# isort: off
from thinwire.contract.rules import body, fields, messages, tool_calls, thinking  # noqa: F401

# isort: on
from thinwire.contract.rule import REGISTRY

__all__ = ["REGISTRY"]
