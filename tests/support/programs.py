"""Programs written for the official SDK, and the same with only their imports changed."""

import re
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "client/dropin/programs"
PROGRAMS = {path.stem: path.read_text("utf-8") for path in FOLDER.glob("*.py")}


def on_thinwire(source):
    source = re.sub(r"(?m)^import anthropic$", "import thinwire as anthropic", source)
    return re.sub(r"(?m)^from anthropic\b", "from thinwire", source)
