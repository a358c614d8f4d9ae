"""The rules of the API, as checks and repairs. No I/O.

checker.py       `check`: indexes a request as a `View` (view.py), and runs the rules over it
repairer.py      `repair`: applies the rules' fixes (edits.py) until none is left
vetting.py       check and then repair, as the client and the gateway do before they send
refusals.py      repairs a request in the light of the 400 that it got
rules/           the rules, by part of the request; rule.py says what a rule is
description.py   the shape of a valid request, written with shapes.py
schemas/         JSON Schema: tools' inputs, and the strict subset
cache/           the prompt cache: what a request caches, and why one missed
"""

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
