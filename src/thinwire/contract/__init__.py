"""The rules of the API, as checks and repairs. No I/O."""

from thinwire.contract.checker import check
from thinwire.contract.findings import Change, ContractError, Finding, Repair
from thinwire.contract.policy import Policy
from thinwire.contract.repairer import repair
from thinwire.contract.schemas.strict import StrictSchema, to_strict
from thinwire.contract.tool_lists import check_tools

__all__ = [
    "Change",
    "ContractError",
    "Finding",
    "Policy",
    "Repair",
    "StrictSchema",
    "check",
    "check_tools",
    "repair",
    "to_strict",
]
