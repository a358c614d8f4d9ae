"""One-time conversions to the Messages API. Whatever they change or drop, they report."""

from thinwire.migrate.draft import Migration, MigrationError
from thinwire.migrate.openai import from_openai
from thinwire.migrate.prompt import from_prompt

__all__ = ["Migration", "MigrationError", "from_openai", "from_prompt"]
