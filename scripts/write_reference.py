"""Write docs/rules.md from the rules."""

from pathlib import Path

from thinwire.contract.reference import reference

(Path(__file__).parents[1] / "docs/rules.md").write_text(reference(), "utf-8")
