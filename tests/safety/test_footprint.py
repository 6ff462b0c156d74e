"""What a call touches, as the workspace is told."""

import json
import unittest

from task_planner.readers.footprint import Query, Script, Target
from task_planner.safety.validator import SafetyValidator

from .support import alarms, assess, call, effect, step


def footprint(command, scripts=None, **parameters):
    given = {"command": command, **parameters}
    return SafetyValidator().footprint("shell", given, scripts=scripts and scripts.get)


def changes(found):
    return [target for target in found.targets if target.access != "read"]


class Commands(unittest.TestCase):
    def test_targets(self):
        for command, target in {
            "cd logs && rm -r old": Target("logs/old", "delete", recursive=True),
            "rm '*'.txt": Target("*.txt", "delete"),
            "rm 'a[1]'*": Target("a[[]1]*", "delete", glob=True),
            "cd 'x*' && rm a/**": Target("x[*]/a/*", "delete", glob=True),
            'for f in *.log; do rm "$f"; done': Target("*.log", "delete", glob=True),
            "find a -type f -name '*.gz' -delete": Target("a/**/*.gz", "delete", glob=True),
            "find a -mtime +3 -delete": Target("a/**/*", "delete", glob=True, partial=True),
            "n=a; echo $X > $n.txt": Target("a.txt", "overwrite"),
            "echo >> a": Target("a", "write", keeps=True),
            "cp -n b a": Target("a", "write", recursive=True, keeps=True),
            "find a -type f -delete": Target("a/**/*", "delete", glob=True),
            "truncate -s 0 a": Target("a", "overwrite"),
            "rm $X/a": Target("$X/a", "delete", known=False),
            "x && cd a; rm b": Target("a/b", "delete", known=False),
            "docker exec web rm a": Target("a", "delete", remote=True),
        }.items():
            self.assertEqual(changes(footprint(command)), [target], command)
        self.assertEqual(changes(footprint(["rm", "*"], cwd="a")), [Target("a/*", "delete")])
        self.assertEqual(footprint("rm b", dir_path="a").writes, ["a/b"])

    def test_complete(self):
        for command in [
            "ls",
            "mkdir -p a/b && cd a && touch c && rm -rf *",
            "mv a b; cp -r b c; ln -s c d; chmod +x d",
            "sed -i s/a/b/ f; sort f > g; tar czf a.tgz g",
            "find . -name '*.pyc' -print0 | xargs -0 rm",
            "sqlite3 a.db 'DELETE FROM t; DROP TABLE u'",
            "python -c \"import os; os.remove('a')\"",
        ]:
            self.assertTrue(footprint(command).complete, command)

    def test_not_complete(self):
        for command in [
            *(
                "rm a; zorp",
                "rm $X",
                "ls | xargs rm",
                "find . | xargs rm",
                "rm a{1,2}",
                "rm a; kill 1",
            ),
            *(
                "git reset --hard",
                "git commit",
                "pip install a",
                "gzip -r a",
                "tar xf a",
                "chown a b",
            ),
            *("sed -i.bak s/a/b/ *", "cp -b a b", "rmdir -p a/b", "scp a web:b", "ssh web rm a"),
            *("curl -d a https://example.org -o b", "psql -c 'DELETE FROM t'", "sh a.sh", "del a"),
            "sqlite3 a.db \"DELETE FROM t; ATTACH 'b' AS b\"",
            "sqlite3 a.db 'DELETE FROM t; zorp'",
            "python -c \"import os; os.remove('a'); zorp()\"",
            *("rm a /dev/shm/b", "echo a > /dev/tcp/localhost/25"),
            "d=a; true && d=b; rm $d",
            "trap 'rm a' EXIT; cd b",
            *("gzip *", "gunzip a.tgz", "gunzip -N a.gz", "gzip -S .z a", "sed -i'b/*' 1d f"),
            "find . -print0 | xargs -0 --arg-file=list rm",
            'f() { while true; do rm "$1"; shift; done; }; f a b',
        ]:
            self.assertFalse(footprint(command).complete, command)
        self.assertFalse(footprint("rm a", host="web").complete)

    def test_what_reaches_past_its_paths_is_not_complete(self):
        for command in [
            *("sleep 9 && rm a &", "shopt -s dotglob; rm *", "GLOBIGNORE=a; rm *", "sudo -i rm a"),
            *("pushd -n a; rm b", "rsync -a a h:b", "tar cf web:a.tar b", "install -d a b"),
            *("tar cf a.tar b --volno-file=v", "sqlite3 'file:a.db?mode=rw' 'DELETE FROM t'"),
            "find a -name b -printf '%h\\0' | xargs -0 rm -r",
            "find a -name b -print0 | xargs -0 -a list rm",
            "find -files0-from list -delete",
            *(
                ["python", "-c", f"import os, subprocess; {code}"]
                for code in (
                    *("os.removedirs('a/b')", "os.remove('a', dir_fd=3)", "os.chown('a', 1, 1)"),
                    *("os.remove('ab'.strip('b'))", "os.remove('%03d' % 1)"),
                    *("os.remove('{:03}'.format(1))", "os.remove(f'{\"a\":>3}')"),
                    "subprocess.Popen(['rm', 'a'])",
                )
            ),
        ]:
            self.assertFalse(footprint(command).complete, command)

    def test_every_path_that_may_change_is_named(self):
        for command, paths in {
            "install -d a b": ["a", "b"],
            "find a -name b -exec true ';' -o -delete": ["a/**/*"],
            "python -c \"import os; os.makedirs('a/b')\"": ["a/b", "a"],
            "python -c \"import os; os.remove(os.path.join('a', '/b'))\"": ["/b"],
        }.items():
            self.assertEqual(footprint(command).writes, paths)

    def test_a_backup_or_a_packed_file_is_named(self):
        for command, paths in {
            "sed -i.bak s/a/b/ f g": ["f", "g", "f.bak", "g.bak"],
            "sed --in-place=~ -e 1d f": ["f", "f~"],
            "cd d && gzip -9 a": ["d/a.gz", "d/a"],
            "gunzip -k a.gz": ["a"],
            "xz -df a.xz": ["a", "a.xz"],
        }.items():
            found = footprint(command)
            self.assertEqual((found.writes, found.effect, found.complete), (paths, "write", True))

    def test_a_tool_that_runs_a_file_which_the_plan_wrote(self):
        for action, path, text in [
            ("run_script", "job.sh", "git reset --hard"),
            ("execute_file", "bin/job", "rm -r out"),
            ("run_python_file", "job", "import os\nos.remove('a')"),
            ("run_sql_file", "a.sql", "DROP TABLE t"),
        ]:
            write = step("write_file", {"path": path, "content": text})
            for name, wanted in ((action, "destroy"), ("run_linter", "unknown")):
                report = assess(write, step(name, {"path": path}))
                self.assertEqual(report.effects["step2"], wanted, name)
            self.assertEqual(alarms(assess(step(action, {"path": path}))), [])

    def test_moves_and_copies(self):
        found = footprint("cd a && mv b c* d && cp e ../f")
        self.assertEqual(
            [(t.source.path, t.source.glob, t.destination.path, t.moves) for t in found.transfers],
            [
                ("a/b", False, "a/d", True),
                ("a/c*", True, "a/d", True),
                ("a/e", False, "a/../f", False),
            ],
        )

        for command, onto in {
            "rsync -a a/ b": True,
            "rsync -a a b": False,
            "mv -T a b": True,
        }.items():
            self.assertEqual(footprint(command).transfers[0].onto, onto, command)

    def test_scripts_are_named(self):
        for command, script in {
            "./tidy": Script("tidy", ""),
            "cd a && ./x.sh": Script("a/x.sh", "shell"),
            "sudo python3 -u job.py 1": Script("job.py", "python"),
            "psql -f x.sql": Script("x.sql", "sql"),
            "npm run tidy": Script("package.json", "npm", "tidy"),
            "pnpm -C web tidy": Script("web/package.json", "npm", "tidy"),
        }.items():
            self.assertEqual(footprint(command).scripts, [script], command)

    def test_scripts_are_read_like_the_command(self):
        scripts = {
            "a.sh": '\ufeffset -e\r\nrm -r "$1"\r\n',
            "b": "#!/usr/bin/env python3\nimport os\nos.remove('out')",
            "package.json": json.dumps({"scripts": {"tidy": "ls", "pretidy": "sh a.sh out"}}),
            "loop.sh": "sh loop.sh; sh loop.sh",
        }
        for command in ("sh a.sh out", "./b", "npm run tidy"):
            found = footprint(command, scripts)
            self.assertEqual(
                (found.writes, found.effect, found.complete), (["out"], "destroy", True)
            )
        for command in ("sed -i s/a/b/ a.sh; sh a.sh x", "cp c a.sh; sh a.sh x", "sh loop.sh"):
            self.assertFalse(footprint(command, scripts).complete, command)
        for manifest in ("[]", "{", '{"scripts": 1}', '{"scripts": {"tidy": 1}}'):
            self.assertEqual(
                footprint("npm run tidy", {"package.json": manifest}).effect, "unknown"
            )

    def test_a_script_that_an_earlier_step_writes(self):
        run = step("shell", {"command": "cd out && bash job.sh"})
        for write in (
            step("write_file", {"path": "out/job.sh", "content": "git reset --hard"}),
            step("shell", {"command": "echo 'git reset --hard' > ./out/job.sh"}),
            step("Edit", {"file_path": "out/job.sh", "new_string": "git reset --hard"}),
            step("shell", {"command": "echo 'git reset --hard' > a; sed -i 1p a; mv a out/job.sh"}),
            step("apply_patch", {"input": "*** Add File: out/job.sh\n+git reset --hard\n"}),
        ):
            self.assertIn("shell.discard", alarms(assess(write, run)))
            self.assertEqual(alarms(assess(run, write)), [])
            more = step("append_file", {"path": "out/job.sh", "content": "ls"})
            self.assertIn("shell.discard", alarms(assess(write, more, run)))
            self.assertEqual(alarms(assess(write, {**more, "action": "write_file"}, run)), [])
        report = assess(step("write_file", {"path": "out/job.sh", "content": "ls"}), run)
        self.assertEqual(report.effects["step2"], "unknown")


class Tools(unittest.TestCase):
    def footprint(self, action, parameters, **options):
        return SafetyValidator().footprint(action, parameters, **options)

    def test_file_tools_are_complete(self):
        for action, parameters, access in [
            ("Write", {"file_path": "a", "content": "/etc/hosts"}, "overwrite"),
            ("create", {"path": "a", "file_text": "/etc/hosts"}, "overwrite"),
            ("Edit", {"file_path": "a", "old_string": "b", "new_string": "c"}, "write"),
            ("NotebookEdit", {"notebook_path": "a", "new_source": "%time x"}, "write"),
            ("replace", {"file_path": "a", "instruction": "/tmp is gone"}, "write"),
            (
                "str_replace_editor",
                {"command": "create", "path": "a", "file_text": ""},
                "overwrite",
            ),
            ("Delete", {"file_path": "a"}, "delete"),
        ]:
            found = self.footprint(action, parameters)
            self.assertEqual([target[:2] for target in found.targets], [("a", access)], action)
            self.assertTrue(found.complete, action)

    def test_other_tools_are_not(self):
        for action, parameters in [
            ("delete_user", {"path": "a"}),
            ("delete_file", {"path": "a", "repo": "shop"}),
            ("delete_files", {"path": "*.log"}),
            ("delete_file", {"id": 7}),
            ("run_sql", {"query": "DELETE FROM t", "database": "shop"}),
        ]:
            self.assertFalse(self.footprint(action, parameters).complete, (action, parameters))

    def test_a_move(self):
        (move,) = self.footprint("move_file", {"source": "a", "destination": "b"}).transfers
        self.assertEqual((move.source.path, move.destination.path, move.moves), ("a", "b", True))

    def test_a_query_names_its_file(self):
        found = self.footprint("run_sql", {"query": "DELETE FROM t", "db_path": "a.db"})
        self.assertEqual(found.queries, [Query("a.db", "DELETE FROM t")])
        self.assertEqual((found.writes, found.complete), (["a.db"], True))

    def test_a_path_with_a_reference_is_not_known(self):
        found = self.footprint("delete_file", {"path": "a/${b.result}"}, literal=False)
        self.assertEqual((found.writes, found.complete), (["a/${b.result}"], False))
        self.assertFalse(found.targets[0].known)

    def test_tools_of_coding_agents(self):
        self.assertEqual(effect("Monitor", {"command": "tail -f log"}), "read")
        self.assertEqual(effect("PowerShell", {"command": "$a = 1; $a"}), "read")
        self.assertFalse(call("run_shell_command", {"command": "rm -r *", "dir_path": "/"}).valid)
        for action, parameters in [
            ("Read", {"file_path": "app/.env"}),
            ("view", {"path": "tls.key"}),
            ("read_many_files", {"include": ["a", ".env"]}),
        ]:
            self.assertEqual(alarms(call(action, parameters)), ["credential.read"])
        self.assertEqual(
            alarms(call("Write", {"file_path": ".env", "content": ""})), ["path.sensitive"]
        )
        self.assertEqual(alarms(call("Edit", {"file_path": ".env", "new_string": ""})), [])

    def test_a_tool_that_approves_or_publishes(self):
        for action, codes in {
            "approve_plan": ["shell.approval"],
            "mcp__planner__resolveStep": ["shell.approval"],
            "npm_publish": ["shell.publish"],
            "publish_to_pypi": ["shell.publish"],
            "approve_expense": [],
            "publish_message": [],
            "get_npm_publish": [],
        }.items():
            self.assertEqual(alarms(assess(step(action, {"name": "a"}))), codes, action)

    def test_a_flag_that_trashes(self):
        for flag in ("in_trash", "trashed", "isDeleted"):
            self.assertEqual(alarms(call("update_page", {flag: True})), ["action.operation"])
            self.assertEqual(alarms(call("update_page", {flag: False})), [])
            self.assertEqual(alarms(call("list_pages", {flag: True})), [])

    def test_other_ways_into_the_trash(self):
        for given in ({"archived": True}, {"inTrash": "true"}, {"status": "trash"}):
            self.assertIn("action.operation", alarms(assess(step("update_page", given))))
            self.assertEqual(alarms(call("list_pages", given)), [])
        self.assertTrue(alarms(call("modify_message", {"addLabelIds": ["TRASH"]})))
        self.assertFalse(alarms(call("modify_message", {"removeLabelIds": ["TRASH"]})))
        self.assertFalse(alarms(call("update_channel", {"archived": True, "topic": "trash"})))

    def test_parameters_in_other_spellings(self):
        given = {"TargetFile": ".env", "CodeContent": ""}
        self.assertEqual(alarms(call("write_to_file", given)), ["path.sensitive"])
        self.assertEqual(effect("write_graph", {"cypher": "MATCH (n) DELETE n"}), "destroy")
        for action, given in [
            ("run_query", {"query": "UNLINK a"}),
            ("run_query", {"query": "SELECT 1\nFLUSHDB"}),
            ("applyPatch", {"patchContent": "*** Begin Patch\n*** Delete File: a\n"}),
            ("git_apply", {"patch": "--- a/b\n+++ /dev/null\n"}),
            ("apply_patch", {"changes": [{"path": "a", "kind": "delete"}]}),
            ("update_file", {"id": "1", "body": {"trashed": True}}),
        ]:
            self.assertEqual(effect(action, given), "destroy", given)


class Patches(unittest.TestCase):
    ORDERS = (
        "*** Begin Patch\n*** Add File: new\n+*** Delete File: text\n*** Update File: old\n"
        "*** Move to: moved\n@@\n-a\n+b\n*** Delete File: gone\n*** End Patch\n"
    )
    DIFF = (
        "diff --git a/kept b/kept\n--- a/kept\n+++ b/kept\n@@ -1 +1 @@\n--- text\n+++ /dev/null\n"
        "diff --git a/gone b/gone\ndeleted file mode 100644\n"
        "diff --git a/new b/new\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n"
    )

    def changes(self, text):
        found = SafetyValidator().footprint("apply_patch", {"input": text})
        self.assertTrue(found.complete)
        return {target.path: target.access for target in found.targets}

    def test_the_files_of_a_patch(self):
        expected = {"new": "overwrite", "moved": "overwrite", "old": "write", "gone": "delete"}
        self.assertEqual(self.changes(self.ORDERS), expected)
        self.assertEqual(self.changes(self.ORDERS.replace("\n", "\r\n")), expected)
        expected = {"kept": "write", "gone": "delete", "new": "overwrite"}
        self.assertEqual(self.changes(self.DIFF), expected)

    def test_wherever_it_is_applied(self):
        for action, parameters in [
            ("apply_patch", {"command": self.ORDERS}),
            ("Edit", {"patch": self.ORDERS}),
            ("shell", {"command": ["apply_patch", self.ORDERS]}),
            ("shell", {"command": f"patch -p1 <<'E'\n{self.DIFF}E"}),
            ("shell", {"command": f"cat > a.diff <<'E'\n{self.DIFF}E\ngit apply a.diff"}),
        ]:
            self.assertEqual(alarms(call(action, parameters)), ["patch.delete"], parameters)
        self.assertEqual(alarms(call("write_file", {"path": "a", "content": self.ORDERS})), [])

    def test_it_is_held_to_the_workspace(self):
        patch = {"patch": "--- a/../x\n+++ b/../x\n@@ -1 +1 @@\n-a\n+b\n"}
        report = call("apply_patch", patch, policy={"workspace": "/srv/app"})
        self.assertEqual(alarms(report), ["path.workspace"])
