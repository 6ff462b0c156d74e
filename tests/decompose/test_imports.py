from task_planner.decompose import decompose

from .support import FolderTest

PYTHON = {
    "import pkg.a": "a",
    "import os, pkg.a as x, pkg.b  # why": "a b",
    "from pkg import a, NAME": "__init__ a",
    "from pkg.a import *": "a",
    "from . import a as b": "a",
    "from .import(a)": "a",
    "from ..a import name": "",
    "from .sub import c": "sub/c",
    "from . import (\n  a,  # an import (of sorts)\n  b,\n)\ndef f(): pass": "a b",
    "from . import a, \\\n  b": "a b",
    "if x: import pkg.a; import pkg.b": "a b",
    "def f():\n\tfrom .a import name\nclass B:\n\tfrom .b import name": "a b",
    "print 'old syntax'\nimport pkg.a": "a",
    '# import pkg.a\nx = "; import pkg.a"': "",
    '"""\nimport pkg.a\n\\"""\nimport pkg.a\n"""\nimport pkg.b': "b",
    "x = '\"\"\"' # '''\nimport pkg.a": "a",
    "x = r'\\'' + ''''a'''\nimport pkg.a": "a",
    "def f():\n  yield from a\n  import pkg.b": "b",
    "import a, json, pkg.missing, pkg.main": "",
}
SCRIPT = {
    "import a from './a'": "a.ts",
    'import type {\n  A,\n} from "./a.js";': "a.ts",
    "import './style.css?inline'; export * from './lib'": "lib/index.jsx style.css",
    "const b = require( './b' ), d = {...require('./data')}": "b.js data.json",
    "await import(/* chunk */ `./b.js`)": "b.js",
    "import x from '../web/lib/'": "lib/index.jsx",
    "// import './a'\n/* import './a' */ f(\"import './a'\", `\nimport './a'`)": "",
    "const tick = /[/`]/, all = 'x/*';\nimport './a'": "a.ts",
    "const half = a / 2; import('./b') // c / d": "b.js",
    "<p>it's</p>\nimport('./a')": "a.ts",
    "import a from 'a'; Array.from('./a'); import '.a'; import './gone'": "",
}


class ImportsTest(FolderTest):
    def check(self, main, cases, suffix=""):
        prefix = main.rpartition("/")[0]
        for text, targets in cases.items():
            with self.subTest(text):
                expected = [(main, f"{prefix}/{name}{suffix}") for name in targets.split()]
                self.assertEqual(self.scan({main: text}).edges, expected)

    def test_python(self):
        self.write({f"pkg/{name}.py": "" for name in "__init__ a b sub/__init__ sub/c".split()})
        self.check("pkg/main.py", PYTHON, ".py")

    def test_javascript_and_typescript(self):
        self.write({f"web/{n}": "" for n in "a.ts b.js data.json lib/index.jsx style.css".split()})
        self.check("web/main.ts", SCRIPT)

    def test_any_encoding_and_line_ending(self):
        self.write({"a.py": "", "b.py": ""})
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"):
            for ending in ("\n", "\r\n", "\r"):
                text = "import a # é\nimport \\\n b\n".replace("\n", ending).encode(encoding)
                edges = self.scan({"main.py": text}).edges
                self.assertEqual(edges, [("main.py", "a.py"), ("main.py", "b.py")], encoding)

    def test_layouts(self):
        files = {
            "src/app/__init__.py": "import json",
            "src/space/deep/mod.py": "from .. import top",
            "src/space/top.py": "",
            "tests/test_app.py": "import app, helper, space.top",
            "tests/helper.py": "",
            "tools/helper.py": "import helper2",
            "tools/json/__init__.py": "",
        }
        self.assertEqual(
            self.scan(files).edges,
            [
                ("src/space/deep/mod.py", "src/space/top.py"),
                ("tests/test_app.py", "src/app/__init__.py"),
                ("tests/test_app.py", "src/space/top.py"),
                ("tests/test_app.py", "tests/helper.py"),
            ],
        )

    def test_the_folder_may_be_a_package_or_part_of_one(self):
        self.write({"pkg/__init__.py": "", "pkg/db/__init__.py": "", "pkg/db/b.py": ""})
        self.write({"pkg/db/a.py": "from pkg.db import b"})
        self.assertEqual(decompose(self.folder / "pkg").edges, [("db/a.py", "db/b.py")])
        self.assertEqual(decompose(self.folder / "pkg/db").edges, [("a.py", "b.py")])

    def test_no_code_runs(self):
        marker = self.folder / "ran"
        self.scan({"a.py": "import b", "b.py": f"open({str(marker)!r}, 'w')"})
        self.assertFalse(marker.exists())

    def test_text_that_never_closes_is_read_once(self):
        for junk in (
            '"\\',
            "'''\\",
            "/* ",
            "=/[",
            "`\\",
            "\nfrom x import (",
            "import(/*",
            "; from ",
        ):
            text = junk * 30_000 + "import"
            files = {"a.py": "import b\n" + text, "b.py": "", "c.js": "import './b.py'\n" + text}
            self.assertEqual(self.scan(files).edges, [("a.py", "b.py"), ("c.js", "b.py")])
