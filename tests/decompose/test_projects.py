"""Imports that only a project's settings can resolve."""

import json

from task_planner import TaskPlanner
from task_planner.decompose import DecompositionConfig, decompose

from .support import FolderTest


def tsconfig(extends=(), **options):
    return json.dumps({"extends": extends, "compilerOptions": options})


def package(name, **fields):
    return json.dumps({"name": name, **fields})


class ProjectTest(FolderTest):
    spelling = 'import x from "{}"'

    def touch(self, names):
        self.write(dict.fromkeys(names.split(), ""))

    def check(self, main, cases):
        """Each import leads to some files, to none (""), or is unresolved (None)."""
        for name, targets in cases.items():
            with self.subTest(name):
                result = self.scan({main: self.spelling.format(name)})
                self.assertEqual(result.edges, [(main, one) for one in (targets or "").split()])
                self.assertEqual(result.unresolved, [(main, name)] * (targets is None))
                self.assertEqual(result.warnings, [])


class TsconfigTest(ProjectTest):
    def test_paths(self):
        paths = {
            "@/*": ["./src/*", "./fallback/*"],
            "@/ui/*": ["./kit/*/main"],
            "@/ui/exact": ["./kit/exact.ts"],
            "icons/*.svg": ["./art/*.tsx"],
            "react": ["./node_modules/preact/compat"],
            "*": ["./shims/*"],
        }
        self.write({"tsconfig.json": tsconfig(paths=paths), "src/logo.png": b"\0"})
        self.touch("src/a.ts src/b/index.tsx src/ui/c.ts fallback/a.ts fallback/d.mts")
        self.touch("kit/c/main.ts kit/exact.ts art/x.tsx shims/shim.d.ts")
        cases = {
            "@/a": "src/a.ts",
            "@/a.js": "src/a.ts",
            "@/b": "src/b/index.tsx",
            "@/d.mjs": "fallback/d.mts",
            "@/ui/c": "kit/c/main.ts",
            "@/ui/exact": "kit/exact.ts",
            "icons/x.svg": "art/x.tsx",
            "shim": "shims/shim.d.ts",
            "@/logo.png": "",
            "react": "",
            "node:fs": "",
            "@scope/other": "",
            "@/gone": None,
            "icons/gone.svg": None,
            "./gone": None,
        }
        self.check("app/deep/page.tsx", cases)

    def test_base_url_in_a_jsconfig(self):
        self.write({"jsconfig.json": tsconfig(baseUrl="src", paths={"~x": ["lib/a"]})})
        self.touch("src/lib/a.js")
        cases = {"lib/a": "src/lib/a.js", "~x": "src/lib/a.js", "lodash/fp": "", "lib/gone": None}
        self.check("main.js", cases)

    def test_extends_keeps_the_folder_of_each_option_and_a_later_base_wins(self):
        files = {
            "conf/first.json": tsconfig(paths={"@/*": ["../wrong/*"], "old": ["../wrong/a"]}),
            "conf/second.json": tsconfig("./deep/root"),
            "conf/deep/root.json": tsconfig("../second.json", paths={"@/*": ["../../right/*"]}),
            "app/tsconfig.json": tsconfig(["../conf/first", "../conf/second.json"]),
        }
        self.write(files)
        self.touch("wrong/a.ts right/a.ts app/own/a.ts")
        self.check("app/main.ts", {"@/a": "right/a.ts", "old": ""})
        self.write({"app/tsconfig.json": tsconfig("../conf/first", paths={"@/*": ["own/*"]})})
        self.check("app/main.ts", {"@/a": "app/own/a.ts"})

    def test_extends_a_package_of_the_workspace_or_an_installed_one(self):
        base = tsconfig(paths={"@/*": ["${configDir}/src/*"]})
        files = {
            "package.json": package("root", workspaces=["tools/*"]),
            "tools/conf/package.json": package("@x/conf", exports={"./web": "./web.json"}),
            "tools/conf/web.json": base,
            "node_modules/conf/tsconfig.json": base,
            "app/src/a.ts": "",
        }
        for name in ("@x/conf/web", "@x/conf/web.json", "conf"):
            self.write({**files, "app/tsconfig.json": tsconfig(["@not/installed", name])})
            self.check("app/main.ts", {"@/a": "app/src/a.ts"})

    def test_references_count_only_where_they_cover_the_file(self):
        references = [{"path": "./other"}, {"path": "./tsconfig.app.json"}]
        files = {
            "tsconfig.json": json.dumps({"references": references}),
            "tsconfig.app.json": tsconfig(paths={"@/*": ["src/*"]}),
            "other/tsconfig.json": tsconfig(paths={"@/*": ["./*"]}),
        }
        self.write(files)
        self.touch("src/a.ts other/a.ts")
        self.check("main.ts", {"@/a": "src/a.ts"})

    def test_as_people_save_it(self):
        text = """// é
            {"compilerOptions": { /* "paths": {}, */ "strict": true, "strict": false,
             "paths": {"@/*": [".\\\\src\\\\*",], "**/*": ["x"]}, // why
            },}"""
        self.touch("src/a.ts")
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
            for ending in ("\n", "\r\n", "\r"):
                self.write({"tsconfig.json": text.replace("\n", ending).encode(encoding)})
                self.check("main.ts", {"@/a": "src/a.ts"})

    def test_settings_hold_when_they_are_not_among_the_files(self):
        self.write({"tsconfig.json": tsconfig(paths={"@/*": ["src/*"]}), "src/b.ts": ""})
        self.write({"src/a.ts": 'import "@/b"'})
        self.assertEqual(decompose(self.folder / "src").edges, [("a.ts", "b.ts")])
        self.assertEqual(decompose(self.folder, exclude="*.json").edges, [("src/a.ts", "src/b.ts")])
        result = decompose(self.folder, exclude="b.ts")
        self.assertEqual((result.edges, result.unresolved), ([], []))

    def test_broken_settings_are_named_and_the_loss_is_counted(self):
        self.write({"a.ts": 'import "@/b"; import "./b"', "b.ts": ""})
        for text, warning in ('{\n"a" 1}', "tsconfig.json: line 2"), (tsconfig("./x"), "'./x'"):
            result = self.scan({"tsconfig.json": text})
            self.assertIn(warning, result.warnings[0])
            self.assertIn("1 local import could not be resolved", result.decisions[0]["reason"])
            saved = result.to_plan(TaskPlanner()).metadata["decomposition"]
            self.assertEqual(saved["unresolved"], [["a.ts", "@/b"]])

    def test_settings_of_the_wrong_type_do_no_harm(self):
        self.touch("b.ts")
        for odd in (None, 3, "x", [1, [None]], {"*": {"x": 1}}, "\0"):
            fields = dict.fromkeys(
                ["workspaces", "exports", "imports", "main", "dependencies"], odd
            )
            self.write({"package.json": package("me", **fields)})
            self.write({"tsconfig.json": tsconfig(paths=odd, baseUrl=odd, outDir=odd)})
            text = 'import "./b"; import "me/x"; import "#x"; import "other"'
            self.assertEqual(self.scan({"a.ts": text}).edges, [("a.ts", "b.ts")])

    def test_an_alias_of_a_bundler_is_counted_but_a_computed_name_is_not(self):
        self.write({"package.json": package("me", dependencies={"redux": "1"})})
        self.touch("src/parts/a.ts src/redux/a.ts")
        self.check("main.ts", {"@parts/a": None, "~/parts/a": None, "redux/a": "", "parts": ""})
        text = 'import(`./${a}`); require("./x/" + a); from("./b")'
        self.assertEqual(self.scan({"main.ts": text}).unresolved, [])


class WorkspaceTest(ProjectTest):
    def test_each_way_to_declare_one(self):
        block = "# why\npackages:\n# one\n- ./libs/*  # two\n\n  - '!**/old'\nother:\n  - far/*\n"
        for name, text in (
            ("package.json", package("root", workspaces=["libs/*", "!libs/old"])),
            ("package.json", package("root", workspaces={"packages": ["libs/a/"]})),
            ("lerna.json", '{"packages": ["libs/a"]}'),
            ("pnpm-workspace.yaml", block),
            ("pnpm-workspace.yaml", block.replace("\n", "\r\n").encode("utf-8-sig")),
            ("pnpm-workspace.yaml", 'packages: ["libs/**",\n  "!libs/old"]'),
        ):
            self.folder = self.new_folder()
            self.write({name: text})
            for home in ("libs/a", "libs/old", "far/out"):
                own = package("@x/" + home.split("/")[1])
                self.write({f"{home}/package.json": own, f"{home}/index.js": ""})
            cases = {"@x/a": "libs/a/index.js", "@x/old": "", "@x/out": "", "@x/a/gone": None}
            self.check("app/main.ts", cases)

    def test_exports_and_built_files_lead_to_sources(self):
        exports = {
            ".": {"types": "./dist/index.d.ts", "import": {"default": "./dist/esm/index.mjs"}},
            "./parts/*": ["./missing/*.js", "./src/parts/*.tsx"],
            "./parts/own/*": None,
            "./cli": "./dist/cjs/bin/cli.cjs",
        }
        files = {
            "package.json": package("root", workspaces=["p/*"]),
            "p/a/package.json": package("a", exports=exports),
            "p/b/package.json": package("b", main="target/start.js"),
            "p/b/tsconfig.json": tsconfig(outDir="target", rootDir="code"),
            "p/c/package.json": package("c", exports={"require": "./lib/c.js"}),
        }
        self.write(files)
        self.touch("p/a/src/index.ts p/a/dist/index.d.ts p/a/src/parts/x.tsx p/a/src/bin/cli.ts")
        self.touch("p/a/src/parts/own/y.tsx p/b/code/start.ts p/b/extra.js p/c/lib/c.js")
        cases = {
            "a": "p/a/src/index.ts",
            "a/parts/x": "p/a/src/parts/x.tsx",
            "a/parts/own/y": None,
            "a/cli": "p/a/src/bin/cli.ts",
            "b": "p/b/code/start.ts",
            "./p/b": "p/b/code/start.ts",
            "b/extra": "p/b/extra.js",
            "c": "p/c/lib/c.js",
        }
        self.check("main.ts", cases)

    def test_links_subpath_imports_and_a_package_s_own_name(self):
        own = package(
            "me",
            exports="./src/a.js",
            imports={"#lib/*": {"node": "./dist/*.js"}, "#dep": "lodash"},
            dependencies={"near": "file:../near", "packed": "file:../packed.tgz"},
        )
        self.write({"app/package.json": own})
        self.touch("app/src/a.ts near/index.js")
        cases = {"me": "app/src/a.ts", "#lib/a": "app/src/a.ts", "near": "near/index.js"}
        self.check("app/main.ts", cases | {"#dep": "", "packed": "", "#gone": None})


class GoTest(ProjectTest):
    spelling = 'package main\nimport "{}"'

    def test_every_spelling_of_an_import(self):
        self.touch("a/a.go b/b.go c/c.go d/d.go")
        text = """// import "m/d"
            package main /* func "m/d" */
            import x "m/a"; import (
                . `m/b` // "m/d"
                _ "m/c"; "fmt"
            )
            var s = "m/d"
        """
        edges = self.scan({"go.mod": 'module "m" // why\r\n', "main.go": text}).edges
        self.assertEqual([b for _, b in edges], ["a/a.go", "b/b.go", "c/c.go"])

    def test_a_module_its_replacements_and_its_vendor_folder(self):
        module = """module x.org/m
            require (
                x.org/m/api v1.0.0 // indirect
                x.org/one v1.0.0
            )
            replace x.org/one v1.0.0 => ../one
            replace (
                x.org/two => ./two
                x.org/fork => y.org/fork v1.2.0
            )"""
        self.write({"m/go.mod": module})
        self.touch("m/root.go m/db/a.go m/db/b.go m/db/a_test.go m/db/notes.md m/two/t.go")
        self.touch("one/sub/s.go m/vendor/x.org/fork/f.go")
        cases = {
            "x.org/m": "m/root.go",
            "x.org/m/db": "m/db/a.go m/db/b.go",
            "x.org/one/sub": "one/sub/s.go",
            "x.org/two": "m/two/t.go",
            "x.org/fork": "m/vendor/x.org/fork/f.go",
            "x.org/m/api/v": "",
            "x.org/more/db": "",
            "db": "",
            "x.org/m/gone": None,
        }
        self.check("m/cmd/main.go", cases)

    def test_a_workspace(self):
        work = "go 1.22\nuse ./a\nuse (\n\t./b\n)\nreplace x.org/c => ./right\n"
        self.write({"go.work": work, "a/go.mod": "module x.org/a\nreplace x.org/c => ../wrong"})
        self.write({f"{name}/go.mod": f"module x.org/{name}" for name in ("b", "out")})
        self.touch("b/b.go out/o.go right/c.go wrong/c.go")
        self.check("a/main.go", {"x.org/b": "b/b.go", "x.org/c": "right/c.go", "x.org/out": ""})

    def test_the_files_of_a_package_stay_together(self):
        tokens = {f"p{p}/f{f}.go": 10 for p in range(6) for f in range(4)}
        edges = [(f"p{p}/f{f}.go", f"p{p + 1}/f{f}.go") for p in range(5) for f in range(4)]
        result = decompose(tokens, DecompositionConfig(max_tokens_per_subplan=80), edges=edges)
        homes = [{file[:2] for file in leaf.files} for leaf in result.leaves]
        self.assertEqual(sum(map(len, homes)), 6)


class PythonTest(ProjectTest):
    spelling = "from {} import name"

    def test_only_what_points_into_the_project_is_unresolved(self):
        self.write({"pkg/__init__.py": "", "pkg/fast.cpython-311.so": b"\0", "pkg/space/a.py": ""})
        cases = {"pkg.gone": None, ".gone": None, "pkg.fast": "", ".space": "", "numpy.linalg": ""}
        self.check("pkg/main.py", cases)
