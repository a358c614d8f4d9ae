"""Holds the conventions on names that ruff can't: `python scripts/check_names.py [FOLDER]`.

- A leading underscore makes a name private to its file, so no other file may import it.
- No file's name has one. Which files another package may import is import-linter's concern.
- A class or a type alias that is not private has a name of its own in the whole package.
  `types` is exempt, since it has the official SDK's names for what is defined elsewhere.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def private_imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("thinwire")):
            yield from ((node.lineno, each.name) for each in node.names if is_private(each.name))


def type_names(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in tree.body:
        match node:
            case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                if re.match("[A-Z].*[a-z]", name):
                    yield node.lineno, name


def faults(folder: Path) -> Iterator[str]:
    first_places: dict[str, str] = {}
    for path in sorted(folder.rglob("*.py")):
        tree = ast.parse(path.read_bytes())
        if any(map(is_private, path.relative_to(folder).with_suffix("").parts)):
            yield f"{path}: the name of a file or a folder takes no leading underscore"
        for line, name in private_imports(tree):
            yield f"{path}:{line}: `{name}` is private to its file; drop its underscore to share it"
        for line, name in () if path.is_relative_to(folder / "types") else type_names(tree):
            if (first := first_places.setdefault(name, f"{path}:{line}")) != f"{path}:{line}":
                yield f"{path}:{line}: `{name}` already means something else, at {first}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "src/thinwire"))) or None)
