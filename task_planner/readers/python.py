"""What Python source would do, from its syntax tree. Nothing here runs it."""

import ast
import builtins
import re

from ..base.words import DESTROYS, split_words
from . import python_names as known
from .footprint import (
    BACKUP_HINT,
    WIPE_HINT,
    Access,
    Footprint,
    Locate,
    Run,
    Target,
    Transfer,
    shown,
)
from .paths import is_env_file, is_stream, made_on_the_way, reach
from .python_source import UNKNOWN, Source, parse
from .queries import read_query
from .shell.verdicts import CAUTIONS
from .words import WRITES

_EVALUATED = r"__import__|\b(?:open|exec|eval|getattr)\(|\bto_[a-z]|\b(?:tofile|dump)\b"
_ALWAYS_BOUND = known.MODULES.union(dir(builtins))


def read_python(text: str, locate: Locate, run: Run) -> Footprint:
    """Return what source would do. Never raises; what is not understood is `unknown`."""
    footprint = Footprint()
    if source := parse(text, footprint):
        _Scanner(source, footprint, locate, run).scan()
    return footprint.without_repeats()


class _Scanner:
    def __init__(self, source: Source, footprint: Footprint, locate: Locate, run: Run) -> None:
        self.source, self.footprint, self.locate, self.run = source, footprint, locate, run
        self.dotted, self.text = source.dotted, source.text
        self.imports, self.values, self.defined = source.imports, source.values, source.defined
        self.computes = self.takes_all = False  # it imports a computing library; with a `*`
        self.only_computes = False  # and no module that reaches outside
        self.databases: set[str] = set()
        # For a call, the `with` or the outer call for whose length what it opens stays open.
        self.scopes: dict[int, ast.stmt | ast.expr] = {}
        self.emptied: dict[str, ast.stmt | ast.expr] = {}
        self.last_read: dict[str, tuple[int, int]] = {}

    def scan(self) -> None:
        nodes = self.source.nodes
        for module, is_all in self.source.modules:
            if module.partition(".")[0] in known.COMPUTING and _only_computes(module):
                self.computes, self.takes_all = True, self.takes_all or is_all
            elif module.partition(".")[0] not in known.MODULES or is_all:
                self.doubt(f"importing {shown(module)}")
        roots = {module.partition(".")[0] for module, _ in self.source.modules}
        self.only_computes = self.computes and roots <= known.BESIDE_COMPUTING
        calls = sorted(nodes[ast.Call], key=_position)
        self.scopes.update((id(getattr(call.func, "value", None)), call) for call in calls)
        for call in reversed(calls):  # a file with a name is open during the first call on it
            owner = getattr(getattr(call.func, "value", None), "id", "")
            self.scopes[id(self.values.get(owner))] = call
        for block in nodes[ast.With]:
            self.scopes.update((id(item.context_expr), block) for item in block.items)
        for call in calls:
            self.call(call)
        names = [name for name in nodes[ast.Name] if isinstance(name.ctx, ast.Load)]
        self.other_uses(names + nodes[ast.Attribute], calls)
        texts = (node.value for node in nodes[ast.Constant] if isinstance(node.value, str))
        if self.computes and re.search(_EVALUATED, " ".join(texts)):
            self.doubt("code in a string")  # such a library may evaluate it

    def other_uses(self, uses: list[ast.Name | ast.Attribute], calls: list[ast.Call]) -> None:
        """Judge the names that are used without being called."""
        bound = {*self.values, *self.defined, *self.imports}
        for use in uses:
            if isinstance(use, ast.Name) and not (
                use.id in bound or use.id in _ALWAYS_BOUND or self.takes_all
            ):
                self.doubt(shown(use.id))  # an interpreter that keeps its state may hold anything
        called = {id(call.func) for call in calls}
        owners = {id(use.value) for use in uses if isinstance(use, ast.Attribute)}
        for use in uses:
            is_whole = id(use) not in owners or getattr(use, "attr", "") in known.ESCAPES
            if is_whole and id(use) not in called:
                self.mention(use)

    def doubt(self, what: str) -> None:
        """Note the first thing that is not understood. A note for each call would be noise."""
        if self.footprint.effect in ("read", "write"):
            self.footprint.doubts("python.unknown", f"what {what} does is not known")
        self.footprint.complete = False

    def mention(self, node: ast.Name | ast.Attribute) -> None:
        """Judge a function that is handed on, as in `map(os.remove, names)`."""
        name = self.dotted(node)
        kind = known.CALLS.get(name, "")
        if kind in ("delete", "delete_tree") and self.footprint.effect != "destroy":
            self.footprint.destroys(
                "python.delete", f"deletes files with {shown(name)}", BACKUP_HINT
            )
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
        if not known.REACH_FURTHER.isdisjoint([name, *(word.arg for word in node.keywords)]):
            self.footprint.complete = False
        if name in ("subprocess.Popen", "os.popen", "os.fork"):
            self.footprint.detaches()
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
            return self.only_computes and isinstance(self.values[name], ast.Call)
        is_theirs = root in known.COMPUTING or (self.takes_all and name == root)
        is_theirs |= self.only_computes and not root
        is_built_in = name in known.ESCAPES or name in ("input", "help", "compile")
        return self.computes and is_theirs and not is_built_in and _only_computes(name)

    def method(self, node: ast.Call, owner: ast.expr, name: str, kind: str) -> None:
        """Judge a method by its name alone, since the type of its object is not known."""
        if kind in ("sql", "request"):
            self.act(node, name, kind, node.args)
        elif kind == "remove":
            called = getattr(owner, "id", "") or getattr(owner, "attr", "")
            target = self.text(node.args[0]) if node.args else UNKNOWN
            what = shown(called + name + f"({'' if target == UNKNOWN else target})")
            self.footprint.destroys("python.remove", f"removes data with {what}", BACKUP_HINT)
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
        keeps = kind == "write"
        file = first if first != UNKNOWN else getattr(args and args[0], "id", "")
        if name == ".read_text":
            self.opens(node, "read", file)
        if kind == "open":
            modes = [self.text(word.value) for word in node.keywords if word.arg in ("mode", None)]
            is_spread = any(isinstance(arg, ast.Starred) for arg in node.args)
            has_mode = is_spread or len(node.args) + name.startswith(".") > 1
            mode = modes[0] if modes else second if has_mode else "r"
            keeps = "a" in mode or "x" in mode
            kind = "read" if set(mode) <= set("rbt") else "overwrite" if "w" in mode else "write"
            self.opens(node, kind, file)
        if kind in ("read", "list", "connect"):
            if first != UNKNOWN:
                footprint.touches(target := self.target(first, "read"))
                if kind == "read":
                    footprint.reveals(target.path)
            self.databases.update([first] if kind == "connect" else [])
        elif kind in ("write", "overwrite"):
            is_deep = name == "os.makedirs" or _has_keyword(node, "parents")
            for path in (first, *(made_on_the_way(first) if is_deep else ())):
                self.write(path, kind, keeps)
        elif kind in ("copy", "move"):
            source = self.target(first, "write" if kind == "move" else "read", True)
            onto = name not in ("shutil.copy", "shutil.copy2", "shutil.move")
            footprint.touches(source)
            footprint.touches(destination := self.target(second, "write", True))
            links = name in ("os.symlink", "os.link")
            footprint.transfers.append(Transfer(source, destination, kind == "move", onto, links))
        elif kind in ("delete", "delete_tree", "truncate"):
            self.delete(first, kind)
        elif kind == "kill":
            footprint.destroys("python.kill", f"ends a process with {shown(name.lstrip('.'))}()")
        elif kind == "http_delete" or (kind == "request" and first.upper() == "DELETE"):
            url = (first if kind == "http_delete" else second).partition("?")[0]
            footprint.destroys("python.remove", f"sends DELETE to {shown(url, 300)}", BACKUP_HINT)
        elif kind == "sql" and first != UNKNOWN:
            database = "".join(self.databases) if len(self.databases) == 1 else ""
            footprint.include(read_query(first, self.locate, self.run, database))
        elif kind == "code" and first != UNKNOWN:
            self.doubt(name + "()")
            footprint.include(self.run(["python", "-c", first]))
        elif kind == "approval" or (kind == "undo" and _has_keyword(node, "force")):
            effect, hazard = CAUTIONS["approval"]
            message = f"{hazard.message} with {name.rpartition('.')[2]}()"
            footprint.does(effect)
            footprint.hazards.append(hazard._replace(message=message))
        else:
            self.doubt(shown(name.lstrip(".")) + "()")
        if UNKNOWN in first and kind == "sql":
            self.doubt("SQL that is built at run time")

    def target(self, path: str, access: Access, recursive: bool = False) -> Target:
        return self.locate(path, access)._replace(recursive=recursive)

    def write(self, path: str, kind: str, keeps: bool) -> None:
        if not is_stream(path):
            target = self.target(path, "overwrite" if kind == "overwrite" else "write")
            self.footprint.touches(target._replace(keeps=keeps))
            if kind == "overwrite" and is_env_file(path):
                self.footprint.loses(
                    "python.delete", f"replaces all of {shown(target.path)}", BACKUP_HINT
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
                self.footprint.loses("python.delete", message, BACKUP_HINT)

    def delete(self, path: str, kind: str) -> None:
        access: Access = "overwrite" if kind == "truncate" else "delete"
        self.footprint.touches(found := self.target(path, access, kind == "delete_tree"))
        target = "a path that is only known at run time" if path == UNKNOWN else shown(found.path)
        if kind == "truncate":
            self.footprint.loses("python.delete", f"cuts off {target}", BACKUP_HINT)
        elif kind == "delete":
            self.footprint.loses("python.delete", f"deletes {target}", BACKUP_HINT)
        elif reach(found.path):
            self.footprint.destroys("python.wipe", f"deletes all of {target}", WIPE_HINT, "error")
        else:
            self.footprint.loses("python.delete", f"deletes {target} and all below it", BACKUP_HINT)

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
            self.source.budget -= len(items)
            command = [self.word(item) for item in items if self.source.budget > 0] or [UNKNOWN]
            command = command[0] if len(command) == 1 else command
        else:
            command = self.text(node)
        # A list can be changed later, and `env=` or `executable=` can change what a name means.
        may_change = isinstance(node, ast.List) and node is not args[0]
        has_options = any(not isinstance(getattr(arg, "value", ""), int) for arg in args[1:])
        if may_change or has_options or UNKNOWN in "".join(command):
            self.doubt("a command that is put together at run time")
        self.footprint.include(self.run(command))

    def word(self, node: ast.expr) -> str:
        return "python" if self.dotted(node) == "sys.executable" else self.text(node)


def _only_computes(name: str) -> bool:
    """Say whether nothing in a name hints at files, programs or other code."""
    words = set(split_words(name[:200])) - known.IN_PLACE
    parts = set(name.split("."))
    is_open = UNKNOWN in name or not parts.isdisjoint(known.ESCAPES | known.ACTIVE_MODULES)
    return not is_open and words.isdisjoint(known.OUTSIDE | DESTROYS | WRITES | {"open"})


def _is_pure(name: str) -> bool:
    """Say whether calling this function is known to change nothing outside the program."""
    module, _, function = name.rpartition(".")
    if name in known.PURE or module == "os.path" or name.endswith(("Error", "Exception")):
        return True
    return module in known.PURE_MODULES or (
        function in known.PURE_METHODS and module.partition(".")[0] in ("", *known.PURE_MODULES)
    )


def _has_keyword(call: ast.Call, name: str) -> bool:
    """Say whether a call may turn an option on."""
    return any(k.arg == name and getattr(k.value, "value", True) for k in call.keywords)


def _position(call: ast.Call) -> tuple[int, ...]:
    """In a chain such as `connect(path).execute(sql)`, the shorter call comes first."""
    return call.lineno, call.col_offset, call.end_lineno or 0, call.end_col_offset or 0
