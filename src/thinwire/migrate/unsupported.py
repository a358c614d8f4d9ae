"""Finds what a program takes from the official SDK and would not get from thinwire.

Imported names are looked up in thinwire itself, so that this can't disagree with it. A client is
recognised where the file makes or annotates one, or by its `beta`.
"""

import re
from importlib import import_module
from types import ModuleType
from typing import Any, Final

import libcst as cst
from libcst.helpers import get_full_name_for_node as dotted_name
from libcst.metadata import PositionProvider, QualifiedNameProvider

from thinwire.common import left_out

MAY_USE_THE_SDK: Final = re.compile(rb"anthropic|thinwire|(client|claude)\.beta\.|\.beta\.messages")
_ROOTS: Final = ("anthropic", "thinwire")
_CLIENT: Final = re.compile(r"(?:anthropic|thinwire)\.((?:Async)?(?:Anthropic\w*|Client))")
_CLIENT_IN_ANNOTATION: Final = re.compile(
    r"""(^|Optional\[|\| )["']?(\w+\.)?(Async)?Anthropic(?!\w*(Error|Param))"""
)
_NO_MODULE: Final = cst.Module([])
_SUBCLASS: Final = (
    "a subclass of a client: thinwire's has other internals, so check what it overrides and uses"
)
_HTTPX_MOCKS: Final = ("respx", "pytest_httpx")
_NOT_MOCKED: Final = (
    "thinwire does not use httpx, so this would let real calls through: use `thinwire_simulator`"
)
_OTHER_CLIENT: Final = (
    "thinwire's `{}` is its own client, whose streams have no `text` events: use `{}`"
)
_ON_MANY_THINGS: Final = ("get", "post", "put", "patch", "delete", "request", "credentials")


def lacking(path: str) -> str | None:
    """What to say if thinwire has nothing at a path such as `anthropic.types.Message`."""
    root, *steps = path.split(".")
    if root not in _ROOTS or not steps or steps[-1] == "*":
        return None
    if root == "anthropic" and steps[0] in ("Client", "AsyncClient"):
        return _OTHER_CLIENT.format(steps[0], steps[0].replace("Client", "Anthropic"))
    if root == "thinwire" and steps[0] not in (*left_out.NAMES, "types", "lib"):
        return None
    found: Any = import_module("thinwire")
    for step in steps:
        if isinstance(found, type) and issubclass(found, dict) and not hasattr(found, step):
            return f"thinwire's `{found.__name__}` is a dict, and has no `{step}`"
        if not isinstance(found, ModuleType):
            break
        try:
            found = _member(found, step)
        except (AttributeError, ImportError) as error:
            return str(error) if step in left_out.NAMES else _advice(path, error)
    return None


def _member(module: ModuleType, name: str) -> object:
    if module.__name__ == "thinwire" and not name.startswith("_"):
        return module.__getattr__(name)  # not one of our own packages, which share its namespace
    if name.startswith("_") or hasattr(module, name) or not name.islower():
        return getattr(module, name)
    return import_module(f"{module.__name__}.{name}")


def _advice(path: str, error: Exception) -> str:
    name = path.rpartition(".")[2]
    for home in ("thinwire", "thinwire.types", "thinwire.types.beta", "thinwire.lib.tools"):
        if name in import_module(home).__all__:
            return f"thinwire has no `{path}`: import `{name}` from `{home}`"
    return str(error) if "leaves out" in str(error) else left_out.explained(path, {})


class UnsupportedUses(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider, QualifiedNameProvider)

    def __init__(self) -> None:
        self.found: dict[tuple[int, str], None] = {}
        """Each line and message once, in order."""
        self._clients: set[str | None] = set()
        self._attributes: list[cst.Attribute] = []

    def _note(self, node: cst.CSTNode, message: str | None) -> None:
        if message:
            self.found[self.get_metadata(PositionProvider, node).start.line, message] = None

    def _paths(self, node: cst.CSTNode) -> list[str]:
        paths = [each.name for each in self.get_metadata(QualifiedNameProvider, node, ())]
        if (dotted_name(node) or "").startswith("anthropic."):  # as `import thinwire as anthropic`
            return [re.sub(r"^thinwire\.", "anthropic.", path) for path in paths]
        return paths

    def _client_class(self, node: cst.CSTNode) -> str | None:
        """If this names a client's class, or makes a client."""
        matches = map(_CLIENT.fullmatch, self._paths(node))
        return next((match[1] for match in matches if match), None)

    def _is_client(self, node: cst.BaseExpression) -> bool:
        match node:
            case cst.Call(
                func=cst.Attribute(value=owner, attr=cst.Name(value="with_options" | "copy"))
            ):
                return self._is_client(owner)
        return dotted_name(node) in self._clients or bool(self._client_class(node))

    def _bind(self, target: cst.BaseExpression, value: cst.BaseExpression | None) -> None:
        if value and self._is_client(value) and (name := dotted_name(target)):
            self._clients.add(name)

    def _annotate(self, target: cst.BaseExpression, annotation: cst.Annotation | None) -> None:
        if annotation and _CLIENT_IN_ANNOTATION.search(
            _NO_MODULE.code_for_node(annotation.annotation)
        ):
            self._clients.add(dotted_name(target) or "")

    def visit_ClassDef(self, node: cst.ClassDef) -> None:
        if any(self._client_class(base.value) for base in node.bases):
            self._note(node, _SUBCLASS)

    def visit_Assign(self, node: cst.Assign) -> None:
        for each in node.targets:
            self._bind(each.target, node.value)

    def visit_AnnAssign(self, node: cst.AnnAssign) -> None:
        self._annotate(node.target, node.annotation)
        self._bind(node.target, node.value)

    def visit_Param(self, node: cst.Param) -> None:
        self._annotate(node.name, node.annotation)

    def visit_WithItem(self, node: cst.WithItem) -> None:
        if node.asname:
            self._bind(node.asname.name, node.item)

    def visit_Import(self, node: cst.Import) -> bool:
        for alias in node.names:
            self._imported(alias, alias.evaluated_name)
        return False

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        if node.module and not node.relative and not isinstance(node.names, cst.ImportStar):
            for alias in node.names:
                self._imported(alias, f"{dotted_name(node.module)}.{alias.evaluated_name}")
        return False

    def _imported(self, node: cst.CSTNode, path: str) -> None:
        self._note(node, _NOT_MOCKED if path.partition(".")[0] in _HTTPX_MOCKS else lacking(path))

    def visit_Attribute(self, node: cst.Attribute) -> None:
        self._attributes.append(node)
        # Of a longer path only the first step that is missing is reported.
        if not any(map(lacking, self._paths(node.value))):
            self._note(node, next(filter(None, map(lacking, self._paths(node))), None))

    def visit_Call(self, node: cst.Call) -> None:
        method = (dotted_name(node.func) or "").rpartition(".")[2]
        if method in ("patch", "setattr") and node.args:
            target = getattr(node.args[0].value, "evaluated_value", None)
            if isinstance(target, str) and target.startswith("anthropic."):
                self._note(node, f"after the change of import, `{target}` patches nothing in use")
        made = self._client_class(node.func)
        if made or method in ("tool_runner", "with_options") or self._is_client(node):
            for argument in node.args:
                name = argument.keyword.value if argument.keyword else ""
                is_googles = name == "credentials" and re.search("Vertex|Google", made or "")
                if (
                    name in left_out.OPTIONS
                    and not is_googles
                    and dotted_name(argument.value) not in ("None", "False")
                ):
                    self._note(argument, left_out.explained(name, left_out.OPTIONS))

    def leave_Module(self, original_node: cst.Module) -> None:
        """Now that every client is known, wherever it is made."""
        for node in self._attributes:
            name, owner = node.attr.value, dotted_name(node.value) or ""
            is_beta = owner.endswith(".beta") and name not in _ON_MANY_THINGS
            if name in left_out.ATTRIBUTES and name != "completions":  # which has a note of its own
                if is_beta or self._is_client(node.value):
                    self._note(node, left_out.explained(name, left_out.ATTRIBUTES))
            elif name in left_out.METHODS and (name != "thread" or owner.endswith(".messages")):
                self._note(node, left_out.explained(name, left_out.METHODS))
