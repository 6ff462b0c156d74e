"""What Python source would do, from its syntax tree. Nothing here runs it."""

import ast
import builtins
import re
import warnings
from itertools import islice

from . import python_names as known
from .footprint import WIPE_HINT, Access, Footprint, Hazard, Locate, Run, Target, Transfer, shown
from .paths import is_env_file, is_stream, reach
from .queries import read_query
from .words import DESTROYS, WRITES, split_words

_UNKNOWN = "${...}"  # stands for text that is only known at run time
_MAX_STEPS = 60  # in following one expression to its value
_MAX_CHAIN = 3_000
_MAX_TOKENS = 40_000
_BACKUP = "Check the target, and back it up first."
_CHAIN_TOKEN = (
    r"""(?s)(?:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)"""
    r"|#[^\n]*|\\\r?\n|[-+*/%@&|^<>.,()\[\]{}\n]"
)


def read_python(source: str, locate: Locate, run: Run) -> Footprint:
    """Return what `source` would do. Never raises; what is not understood is `unknown`."""
    footprint = Footprint()
    source = source.removeprefix("\ufeff")
    tokens = (
        list(islice(re.finditer(_CHAIN_TOKEN, source), _MAX_TOKENS))
        if len(source) > _MAX_CHAIN
        else []
    )
    if len(tokens) == _MAX_TOKENS:
        footprint.refuses(f"it has over {_MAX_TOKENS:,} lines, strings and operators")
    elif not _has_endless_chain(source, tokens) and (tree := _parse(source)):
        _Scanner(footprint, locate, run, len(source)).scan(list(ast.walk(tree)))
    else:
        footprint.doubts("python.syntax", "cannot be read as Python")
    return footprint.without_repeats()


def _parse(source: str) -> ast.Module | None:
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


class _Scanner:
    def __init__(self, footprint: Footprint, locate: Locate, run: Run, size: int) -> None:
        self.footprint, self.locate, self.run = footprint, locate, run
        self.imports: dict[str, str] = {}  # local name to dotted name
        self.starred: list[str] = []  # modules from which everything is imported
        self.values: dict[str, ast.expr | None] = {}  # None where a name has no single value
        self.defined: set[str] = set()
        self.computes = self.takes_all = False  # it imports a computing library; with a `*`
        self.databases: set[str] = set()
        # For a call, the `with` or the outer call for whose length what it opens stays open.
        self.scopes: dict[int, ast.stmt | ast.expr] = {}
        self.emptied: dict[str, ast.stmt | ast.expr] = {}
        self.last_read: dict[str, tuple[int, int]] = {}
        self.steps = 0
        self.budget = 4 * size + 10_000  # a name can repeat a long string any number of times

    def scan(self, nodes: list[ast.AST]) -> None:
        assigned: dict[int, ast.expr] = {}
        calls: list[ast.Call] = []
        texts: list[str] = []
        uses: list[ast.Name | ast.Attribute] = []
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self.values[node.id] = None if node.id in self.values else assigned.get(id(node))
            elif isinstance(node, ast.Name | ast.Attribute):
                uses.append(node)
            elif isinstance(node, ast.Call):
                calls.append(node)
                self.scopes[id(getattr(node.func, "value", None))] = node
            elif isinstance(node, ast.With):
                self.scopes.update((id(item.context_expr), node) for item in node.items)
            elif isinstance(node, ast.Assign):
                assigned.update((id(target), node.value) for target in node.targets)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                texts.append(node.value)
            elif isinstance(node, ast.arg):
                self.values[node.arg] = None
            elif isinstance(node, ast.ExceptHandler) and node.name:
                self.values[node.name] = None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self.defined.add(node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self.note_import(node)
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            self.call(call)
        self.other_uses(uses, calls)
        if self.computes and re.search(
            r"__import__|\b(?:open|exec|eval|getattr)\(", " ".join(texts)
        ):
            self.doubt("code in a string")  # such a library may evaluate it

    def other_uses(self, uses: list[ast.Name | ast.Attribute], calls: list[ast.Call]) -> None:
        """Judge the names that are used without being called."""
        bound = {*self.values, *self.defined, *self.imports, *known.MODULES, *dir(builtins)}
        for use in uses:
            if isinstance(use, ast.Name) and use.id not in bound and not self.takes_all:
                self.doubt(shown(use.id))  # an interpreter that keeps its state may hold anything
        called = {id(call.func) for call in calls}
        owners = {id(use.value) for use in uses if isinstance(use, ast.Attribute)}
        for use in uses:
            is_whole = id(use) not in owners or getattr(use, "attr", "") in known.ESCAPES
            if is_whole and id(use) not in called:
                self.mention(use)

    def note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = alias.name
                top = module.partition(".")[0]
                self.imports[alias.asname or top] = module if alias.asname else top
            else:
                module = "." * node.level + (node.module or "")
                self.imports[alias.asname or alias.name] = f"{module}.{alias.name}"
                if alias.name == "*" and module in known.MODULES and module not in self.starred:
                    self.starred.append(module)
            if module.partition(".")[0] in known.COMPUTING and _only_computes(module):
                self.computes, self.takes_all = True, self.takes_all or alias.name == "*"
            elif module.partition(".")[0] not in known.MODULES or alias.name == "*":
                self.doubt(f"importing {shown(module)}")

    def doubt(self, what: str) -> None:
        """Note the first thing that is not understood. A note for each call would be noise."""
        if self.footprint.effect in ("read", "write"):
            self.footprint.doubts("python.unknown", f"what {what} does is not known")
        self.footprint.complete = False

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
                starred = (f"{module}.{node.id}" for module in self.starred)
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
            return _UNKNOWN
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            self.budget -= len(node.value)
            if self.budget < 0:
                return _UNKNOWN
            return node.value if isinstance(node.value, str) else node.value.decode("latin-1")
        if isinstance(node, ast.Name):
            return self.follow(self.values.get(node.id))
        if isinstance(node, ast.FormattedValue):
            return self.follow(node.value)
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self.follow, node.values[:_MAX_STEPS]))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            return re.sub(r"%(\(\w+\))?[srd]", lambda _: _UNKNOWN, self.follow(node.left))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
            joint = "/" if isinstance(node.op, ast.Div) else ""
            return self.follow(node.left) + joint + self.follow(node.right)
        if isinstance(node, ast.Subscript) and self.dotted(node.value) == "os.environ":
            return "$" + self.follow(node.slice).lstrip("$")
        return self.follow_call(node) if isinstance(node, ast.Call) else _UNKNOWN

    def follow_call(self, node: ast.Call) -> str:
        name = self.dotted(node.func)
        last = name.rpartition(".")[2]
        if name in known.JOINERS or last in ("Path", "text"):
            return "/".join(map(self.follow, node.args[:_MAX_STEPS])) or "."
        if last == "home":
            return "~"
        if name in ("os.getenv", "os.environ.get") and node.args:
            return "$" + self.follow(node.args[0]).lstrip("$")
        if isinstance(node.func, ast.Attribute) and last in known.KEEPERS:
            text = self.follow(node.func.value)
            return re.sub(r"\{\w*\}", lambda _: _UNKNOWN, text) if last == "format" else text
        return _UNKNOWN

    def mention(self, node: ast.Name | ast.Attribute) -> None:
        """Judge a function that is handed on, as in `map(os.remove, names)`."""
        name = self.dotted(node)
        kind = known.CALLS.get(name, "")
        if kind in ("delete", "delete_tree") and self.footprint.effect != "destroy":
            self.footprint.destroys("python.delete", f"deletes files with {shown(name)}", _BACKUP)
        elif (
            kind
            or name in known.ESCAPES
            or (self.computes and name not in self.values and not _only_computes(name))
            or name.rpartition(".")[2] in known.ESCAPES
            or name.partition(".")[0] in known.ACTIVE_MODULES
            and not _is_pure(name)
        ):
            self.doubt(shown(name))

    def call(self, node: ast.Call) -> None:
        name = self.dotted(node.func)
        method = "." + name.rpartition(".")[2]
        kind = None if name == method else known.CALLS.get(name)
        if isinstance(getattr(node.func, "value", None), ast.Constant):
            return  # a method of a string
        is_method = "." in name and name.partition(".")[0] not in known.ACTIVE_MODULES - {"pathlib"}
        if kind is None and is_method and not _is_pure(name) and name not in known.IN_MEMORY:
            kind = known.CALLS.get(method)
            if kind and isinstance(node.func, ast.Attribute):
                self.method(node, node.func.value, method, kind)
                return
        if kind:
            keywords = sorted(node.keywords, key=lambda word: word.arg not in known.TARGET_KEYWORDS)
            self.act(node, name, kind, [*node.args, *(keyword.value for keyword in keywords)])
        elif self.is_harmless(node, name):
            return
        elif name in self.values or name in self.imports and name in self.defined:
            self.doubt(shown(name) + "()")
        elif name not in self.defined and not _is_pure(name):
            self.doubt(shown(name.lstrip(".") or "a call") + "()")

    def is_harmless(self, node: ast.Call, name: str) -> bool:
        """Say whether a call that no table has is known by its look to change nothing."""
        if name == ".replace":  # that of a path takes one argument, and that of a string two
            return len(node.args) > 1
        root = name.partition(".")[0]
        if name == "getattr" and self.computes and len(node.args) > 1:
            return _only_computes(f"{self.dotted(node.args[0])}.{self.text(node.args[1])}")
        if name in self.values:
            return self.computes and isinstance(self.values[name], ast.Call)
        is_theirs = not root or root in known.COMPUTING or (self.takes_all and name == root)
        is_built_in = name in known.ESCAPES or name in ("input", "help", "compile")
        return self.computes and is_theirs and not is_built_in and _only_computes(name)

    def method(self, node: ast.Call, owner: ast.expr, name: str, kind: str) -> None:
        """Judge a method by its name alone, since the type of its object is not known."""
        if kind in ("sql", "request"):
            self.act(node, name, kind, node.args)
        elif kind == "remove":
            called = getattr(owner, "id", "") or getattr(owner, "attr", "")
            target = self.text(node.args[0]) if node.args else _UNKNOWN
            what = shown(called + name + f"({'' if target == _UNKNOWN else target})")
            self.footprint.destroys("python.remove", f"removes data with {what}", _BACKUP)
        elif isinstance(owner, ast.Name) and owner.id in self.imports:  # as in `gzip.open(path)`
            self.act(node, owner.id + name, kind, node.args)
        else:
            self.act(node, name, kind, [owner, *node.args])

    def act(self, node: ast.Call, name: str, kind: str, args: list[ast.expr]) -> None:
        footprint = self.footprint
        if kind in ("shell", "spawn"):
            self.start(args, spread=kind == "spawn")
            return
        first, second = (self.text(arg) for arg in [*args, None, None][:2])
        if name == ".read_text":
            self.opens(node, "read", first if first != _UNKNOWN else getattr(args[0], "id", ""))
        if kind == "open":
            modes = [self.text(word.value) for word in node.keywords if word.arg in ("mode", None)]
            has_mode = len(node.args) + name.startswith(".") > 1
            mode = modes[0] if modes else second if has_mode else "r"
            kind = "read" if set(mode) <= set("rbt") else "overwrite" if "w" in mode else "write"
            self.opens(
                node, kind, first if first != _UNKNOWN else getattr(args and args[0], "id", "")
            )
        if kind in ("read", "list", "connect"):
            if first != _UNKNOWN:
                footprint.touches(target := self.target(first, "read"))
                if kind == "read":
                    footprint.reveals(target.path)
            self.databases.update([first] if kind == "connect" else [])
        elif kind in ("write", "overwrite"):
            self.write(first, kind)
        elif kind in ("copy", "move"):
            source = self.target(first, "write" if kind == "move" else "read", True)
            footprint.touches(source)
            footprint.touches(destination := self.target(second, "write", True))
            footprint.transfers.append(Transfer(source, destination, kind == "move"))
        elif kind in ("delete", "delete_tree", "truncate"):
            self.delete(first, kind)
        elif kind == "kill":
            footprint.destroys("python.kill", f"ends a process with {shown(name.lstrip('.'))}()")
        elif kind == "http_delete" or (kind == "request" and first.upper() == "DELETE"):
            url = (first if kind == "http_delete" else second).partition("?")[0]
            footprint.destroys("python.remove", f"sends DELETE to {shown(url, 300)}", _BACKUP)
        elif kind == "sql" and first != _UNKNOWN:
            database = "".join(self.databases) if len(self.databases) == 1 else ""
            footprint.include(read_query(first, self.locate, self.run, database))
        elif kind == "code" and first != _UNKNOWN:
            self.doubt(name + "()")
            footprint.include(self.run(["python", "-c", first]))
        elif kind == "approval":
            message, hint = f"decides on a plan with {name[1:]}()", "Leave that to a person."
            footprint.does("unknown")
            footprint.hazards.append(Hazard("shell.approval", "warning", message, hint))
        else:
            self.doubt(shown(name.lstrip(".")) + "()")
        if _UNKNOWN in first and kind == "sql":
            self.doubt("SQL that is built at run time")

    def target(self, path: str, access: Access, recursive: bool = False) -> Target:
        return self.locate(path, access)._replace(recursive=recursive)

    def write(self, path: str, kind: str) -> None:
        if not is_stream(path):
            target = self.target(path, "overwrite" if kind == "overwrite" else "write")
            self.footprint.touches(target)
            if kind == "overwrite" and is_env_file(path):
                self.footprint.loses(
                    "python.delete", f"replaces all of {shown(target.path)}", _BACKUP
                )

    def opens(self, node: ast.Call, kind: str, name: str) -> None:
        """Report a file that is opened for reading while it stands emptied for writing."""
        scope = self.scopes.get(id(node))
        if kind == "overwrite" and scope and name:
            self.emptied[name] = scope
        elif kind == "read" and name:
            self.last_read[name] = (node.lineno, node.col_offset)
        if name in self.emptied and name in self.last_read:
            scope = self.emptied[name]
            end = (scope.end_lineno or 0, scope.end_col_offset or 0)
            if (scope.lineno, scope.col_offset) <= self.last_read[name] < end:
                message = f"empties {shown(name)} before it is read"
                self.footprint.loses("python.delete", message, _BACKUP)

    def delete(self, path: str, kind: str) -> None:
        access: Access = "overwrite" if kind == "truncate" else "delete"
        self.footprint.touches(found := self.target(path, access, kind == "delete_tree"))
        target = "a path that is only known at run time" if path == _UNKNOWN else shown(found.path)
        if kind == "truncate":
            self.footprint.loses("python.delete", f"cuts off {target}", _BACKUP)
        elif kind == "delete":
            self.footprint.loses("python.delete", f"deletes {target}", _BACKUP)
        elif reach(found.path):
            self.footprint.destroys("python.wipe", f"deletes all of {target}", WIPE_HINT, "error")
        else:
            self.footprint.loses("python.delete", f"deletes {target} and all below it", _BACKUP)

    def start(self, args: list[ast.expr], spread: bool) -> None:
        """Judge the command that `subprocess.run` and its like start."""
        node = args[0] if args else None
        if isinstance(node, ast.Name):
            node = self.values.get(node.id)
        while isinstance(node, ast.BinOp) and isinstance(node.left, ast.List):
            node = ast.List([*node.left.elts[:200], node.right], ast.Load())
        command: str | list[str]
        if spread or isinstance(node, ast.List | ast.Tuple):
            items = getattr(node, "elts", args)[:200]
            self.budget -= len(items)
            command = [self.word(item) for item in items if self.budget > 0] or [_UNKNOWN]
            command = command[0] if len(command) == 1 else command
        else:
            command = self.text(node)
        # A list can be changed later, and `env=` or `executable=` can change what a name means.
        may_change = isinstance(node, ast.List) and node is not args[0]
        has_options = any(not isinstance(getattr(arg, "value", ""), int) for arg in args[1:])
        if may_change or has_options or _UNKNOWN in "".join(command):
            self.doubt("a command that is put together at run time")
        self.footprint.include(self.run(command))

    def word(self, node: ast.expr) -> str:
        return "python" if self.dotted(node) == "sys.executable" else self.text(node)


def _only_computes(name: str) -> bool:
    """Say whether nothing in a name hints at files, programs or other code."""
    words = set(split_words(name[:200])) - known.IN_PLACE
    parts = set(name.split("."))
    is_open = _UNKNOWN in name or not parts.isdisjoint(known.ESCAPES | known.ACTIVE_MODULES)
    return not is_open and words.isdisjoint(known.OUTSIDE | DESTROYS | WRITES | {"open"})


def _is_pure(name: str) -> bool:
    """Say whether calling this function is known to change nothing outside the program."""
    if name in known.PURE or name.startswith("os.path.") or name.endswith(("Error", "Exception")):
        return True
    module, _, function = name.rpartition(".")
    return module in known.PURE_MODULES or (
        function in known.PURE_METHODS and module.partition(".")[0] in ("", *known.PURE_MODULES)
    )
