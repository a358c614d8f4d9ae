"""Which rules a team wants, and how strictly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Final

from thinwire.contract.rule import Rule
from thinwire.contract.rules import ENTRIES
from thinwire.contract.wording import listed, near_miss, shown

RULES: Final[Mapping[str, Rule]] = MappingProxyType({e.rule.code: e.rule for e in ENTRIES})
"""Every rule, by code."""


def find_rule(code: str) -> Rule:
    """The rule with this code. Raises `ValueError`, with a suggestion, if there is none."""
    if code not in RULES:
        guess = near_miss(code, RULES)
        hint = f"Did you mean `{guess}`?" if guess else "`thinwire explain` lists the rules."
        raise ValueError(f"There is no rule `{shown(code)}`. {hint}")
    return RULES[code]


@dataclass(frozen=True, init=False)
class Policy:
    """Codes to `ignore`, warnings to `promote` to errors, and `house_rules` to turn on."""

    ignore: frozenset[str]
    promote: frozenset[str]
    house_rules: frozenset[str]

    def __init__(
        self,
        ignore: Iterable[str] = (),
        promote: Iterable[str] = (),
        house_rules: Iterable[str] = (),
    ) -> None:
        for name, given in (("ignore", ignore), ("promote", promote), ("house_rules", house_rules)):
            codes = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, frozenset(find_rule(code).code for code in codes))
        offered = [code for code, rule in RULES.items() if rule.activation == "house"]
        if others := sorted(self.house_rules.difference(offered)):
            raise ValueError(f"Not a house rule: {listed(others)}. Those are {listed(offered)}.")
        if both := sorted(self.ignore & (self.promote | self.house_rules)):
            raise ValueError(f"Both ignored and asked for: {listed(both)}. Choose one.")

    def runs(self, rule: Rule) -> bool:
        if rule.activation == "default":
            return rule.code not in self.ignore
        return rule.code in self.house_rules or rule.code in self.promote


DEFAULT_POLICY: Final = Policy()
