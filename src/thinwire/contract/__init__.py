"""The rules of the API, as checks and repairs. No I/O.

checker.py       `check`: indexes a request as a `View` (view.py), and runs the rules over it
repairer.py      `repair`: applies the rules' fixes (edits.py) until none is left
vetting.py       check and then repair, as the client and the gateway do before they send
refusals.py      repairs a request in the light of the 400 that it got
history.py       finds an edited history, by comparing a request with earlier ones
findings.py      what those hand back
policy.py        which rules a team wants, and how strictly
rules/           the rules, by part of the request; rule.py says what a rule is
description/     the shape of a valid request, written with shapes.py
tool_lists.py    checks a list of tools by itself
snapshot.py      records the contract, and says how it has changed
reference.py     writes the rules' pages
bounds.py        how large a request the checker takes on
wording.py       how a finding names things without quoting a prompt
abridging/       spares the checker the tools and messages that it has seen before
schemas/         JSON Schema: tools' inputs, and the strict subset
cache/           the prompt cache: what a request caches, and why one missed
waste/           what missed caches cost, from the usage of real replies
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
