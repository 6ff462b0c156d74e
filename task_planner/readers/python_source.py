"""Python source as a tree, and what its names and expressions stand for."""

import ast
import posixpath
import re
import warnings
from collections import defaultdict
from itertools import islice

from ..base.hints import Any
from . import python_names as known
from .footprint import Footprint

UNKNOWN = "${...}"  # stands for text that is only known at run time
_MAX_STEPS = 60  # in following one expression to its value
_MAX_CHAIN = 3_000
_MAX_TOKENS = 40_000
_CHAIN_TOKEN = (
    r"""(?s)(?:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)"""
    r"|#[^\n]*|\\\r?\n|[-+*/%@&|^<>.,()\[\]{}\n]"
)


def parse(text: str, footprint: Footprint) -> "Source | None":
    """Return the source, or record in `footprint` why it cannot be read."""
    is_long = len(text) > _MAX_CHAIN
    tokens = list(islice(re.finditer(_CHAIN_TOKEN, text), _MAX_TOKENS)) if is_long else []
    if len(tokens) == _MAX_TOKENS:
        footprint.refuses(f"it has over {_MAX_TOKENS:,} lines, strings and operators")
    elif not _has_endless_chain(text, tokens) and (tree := _tree(text)):
        return Source(tree, len(text))
    else:
        footprint.doubts("python.syntax", "cannot be read as Python")
    return None


def _tree(source: str) -> ast.Module | None:
    for text in (source, "if 1:\n" + source):  # a snippet may be indented as a whole
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(text)
        except IndentationError:
            continue
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            break
    return None


def _has_endless_chain(source: str, tokens: list[re.Match[str]]) -> bool:
    """Say whether an expression like `a + a + ...` is so long that `ast` would crash or crawl."""
    lengths = [0]  # one for each open bracket
    for match in tokens:
        token = match[0]
        if token in "([{":
            lengths.append(0)
        elif token in ")]}" and len(lengths) > 1:
            inner = lengths.pop()
            lengths[-1] += inner + 1
        elif token == "," or (token == "\n" and len(lengths) == 1):
            lengths[-1] = 0
        elif len(token) == 1 and token != "\n":
            lengths[-1] += 1
        elif "f" in source[max(match.start() - 2, 0) : match.start()].lower():
            lengths[-1] += len(re.findall(r"[-+*/%@&|^<>.(\[{]", token))
        if lengths[-1] > _MAX_CHAIN:
            return True
    return False


def _by_type(tree: ast.Module) -> dict[type, list[Any]]:
    found: dict[type, list[Any]] = defaultdict(list)
    nodes: list[Any] = [tree]
    for node in nodes:
        found[type(node)].append(node)
        for name in getattr(node, "_fields", ()) if type(node) is not ast.Name else ():
            child = getattr(node, name, None)
            if type(child) is list:
                nodes += child
            elif isinstance(child, ast.AST) and name != "ctx":
                nodes.append(child)
    return found


def _joined(names: list[str]) -> str:
    """An absolute name drops those before it: `join("out", "/")` is the root."""
    return posixpath.join("", *names)


class Source:
    """The nodes of a tree by their type, and the names that they bind."""

    def __init__(self, tree: ast.Module, size: int) -> None:
        self.nodes = nodes = _by_type(tree)
        self.imports: dict[str, str] = {}  # local name to dotted name
        self.modules: list[tuple[str, bool]] = []  # each import, and whether it is of `*`
        self.values: dict[str, ast.expr | None] = {}  # None where a name has no single value
        definitions = nodes[ast.FunctionDef] + nodes[ast.AsyncFunctionDef] + nodes[ast.ClassDef]
        self.defined = {node.name for node in definitions}
        self.steps = 0
        self.budget = 4 * size + 10_000  # a name can repeat a long string any number of times
        assigned = {id(target): node.value for node in nodes[ast.Assign] for target in node.targets}
        for node in nodes[ast.Name]:
            if not isinstance(node.ctx, ast.Load):
                self.values[node.id] = None if node.id in self.values else assigned.get(id(node))
        self.values.update((node.arg, None) for node in nodes[ast.arg])
        self.values.update((node.name, None) for node in nodes[ast.ExceptHandler] if node.name)
        for node in nodes[ast.Import] + nodes[ast.ImportFrom]:
            self._note_import(node)
        self.starred = {name for name, is_all in self.modules if is_all and name in known.MODULES}

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = alias.name
                top = module.partition(".")[0]
                self.imports[alias.asname or top] = module if alias.asname else top
            else:
                module = "." * node.level + (node.module or "")
                self.imports[alias.asname or alias.name] = f"{module}.{alias.name}"
            self.modules.append((module, alias.name == "*"))

    def dotted(self, node: ast.expr) -> str:
        """Return the full name of a function, such as `os.remove`; `.unlink` for a method."""
        path: list[str] = []
        for _ in range(8):
            if isinstance(node, ast.Attribute):
                path.insert(0, node.attr)
                node = node.value
            elif isinstance(node, ast.Name) and isinstance(
                value := self.values.get(node.id), ast.Name | ast.Attribute
            ):
                node = value
            else:
                break
        if isinstance(node, ast.Name):
            # A snippet often leaves its imports out.
            is_module = node.id in known.MODULES and node.id not in self.values
            if node.id in self.imports or is_module or not path:
                starred = (f"{module}.{node.id}" for module in sorted(self.starred))
                name = next((name for name in starred if name in known.CALLS), node.id)
                return ".".join([self.imports.get(node.id, name), *path]).removeprefix("builtins.")
        elif isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Name):
            last = node.args[-1]
            if isinstance(last, ast.Constant) and node.func.id == "__import__":
                return ".".join([str(last.value), *path])
            if isinstance(last, ast.Constant) and node.func.id == "getattr":
                return f"{getattr(node.args[0], 'id', '')}.{last.value!s}"
        return "." + "".join(path[-1:])

    def text(self, node: ast.expr | None) -> str:
        """Return the string or path that an expression gives, as far as it is known."""
        self.steps = 0
        return self.follow(node)

    def follow(self, node: ast.expr | None) -> str:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            return UNKNOWN
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            self.budget -= len(node.value)
            if self.budget < 0:
                return UNKNOWN
            return node.value if isinstance(node.value, str) else node.value.decode("latin-1")
        if isinstance(node, ast.Name):
            return self.follow(self.values.get(node.id))
        if isinstance(node, ast.FormattedValue):
            is_plain = node.format_spec is None and node.conversion < 0
            return self.follow(node.value) if is_plain else UNKNOWN
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self.follow, node.values[:_MAX_STEPS]))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            return re.sub(
                r"%(\(\w+\))?[-+.0-9]{0,9}[srdifx]", lambda _: UNKNOWN, self.follow(node.left)
            )
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
            halves = [self.follow(node.left), self.follow(node.right)]
            return _joined(halves) if isinstance(node.op, ast.Div) else "".join(halves)
        if isinstance(node, ast.Subscript) and self.dotted(node.value) == "os.environ":
            return "$" + self.follow(node.slice).lstrip("$")
        return self.follow_call(node) if isinstance(node, ast.Call) else UNKNOWN

    def follow_call(self, node: ast.Call) -> str:
        name = self.dotted(node.func)
        last = name.rpartition(".")[2]
        if name in known.JOINERS or last in ("Path", "text"):
            return _joined([self.follow(arg) for arg in node.args[:_MAX_STEPS]]) or "."
        if last == "home":
            return "~"
        if name in ("os.getenv", "os.environ.get") and node.args:
            return "$" + self.follow(node.args[0]).lstrip("$")
        if isinstance(node.func, ast.Attribute) and last in known.KEEPERS:
            text = self.follow(node.func.value)
            if last == "format":
                return re.sub(r"\{[^{}]*\}", lambda _: UNKNOWN, text.replace(UNKNOWN, "{}"))
            return UNKNOWN if node.args else text.strip() if last == "strip" else text
        return UNKNOWN
