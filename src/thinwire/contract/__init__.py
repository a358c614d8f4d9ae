"""The rules of the API, as checks and repairs. No I/O."""

from thinwire.contract.checker import check
from thinwire.contract.description import request_schema
from thinwire.contract.findings import Change, ContractError, Finding, Repair
from thinwire.contract.policy import RULES, Policy
from thinwire.contract.repairer import repair
from thinwire.contract.rule import Rule
from thinwire.contract.schemas.strict import StrictSchema, to_strict
from thinwire.contract.tool_lists import check_tools

__all__ = [
    "RULES",
    "Change",
    "ContractError",
    "Finding",
    "Policy",
    "Repair",
    "Rule",
    "StrictSchema",
    "check",
    "check_tools",
    "repair",
    "request_schema",
    "to_strict",
]
