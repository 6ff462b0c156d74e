import json
import os
import shutil
from unittest import mock

from task_planner.serve.hook import process
from task_planner.workspace import Workspace
from task_planner.workspace.store import opened
from tests.serve.hook.support import AGENTS, HookTest, event
from tests.systems import needs_links

TOKEN = "ghp_" + "a1B2c3D4" * 4


class Recording(HookTest):
    def setUp(self):
        super().setUp()
        self.options = "--workspace", self.project
        self.notes = self.write("notes.txt", "needed")

    def before(self, command, **more):
        return self.shell(command, *self.options, **more)[0]

    def after(self, command, **more):
        self.assertEqual(self.shell(command, *self.options, after=True, **more)[0], "pass")

    def history(self):
        rows = json.loads(self.cli("changes", "--json", *self.options).out)["history"]
        return [(row["label"], [change["path"] for change in row["changes"]]) for row in rows]

    def undo(self, *words):
        return self.cli("undo", *words, *self.options).code

    def test_a_deletion_asks_nothing_and_is_undone_in_every_agent(self):
        for agent in AGENTS:
            self.assertEqual(self.before("rm notes.txt", agent=agent), "pass")
            self.notes.unlink()
            self.after("rm notes.txt", agent=agent)
            label, paths = self.history()[-1]
            self.assertEqual((label.partition(": ")[2], paths), ("rm notes.txt", ["notes.txt"]))
            self.assertEqual((self.undo(), self.notes.read_text()), (0, "needed"))

    def test_an_undo_leaves_the_only_copy_of_what_was_moved_in_and_says_so(self):
        report = self.write("node_modules/report", "only copy")
        self.before("mv node_modules/report .")
        report = report.rename(self.project / "report")
        self.after("mv node_modules/report .")
        answer = self.cli("undo", "--json", *self.options)
        self.assertEqual((answer.code, json.loads(answer.out)["not_covered"]), (1, ["report"]))
        self.assertEqual(report.read_text(), "only copy")

    def test_a_command_in_cursor_has_events_of_its_own(self):
        sends = {"command": "rm notes.txt", "workspace_roots": [str(self.project)]}
        for name in ("beforeShellExecution", "afterShellExecution"):
            sends["hook_event_name"] = name
            self.assertEqual(
                self.cli("hook", "--agent", "cursor", "--workspace", sends=sends).out, "{}\n"
            )
            self.notes.unlink(missing_ok=True)
        self.assertIn("-needed", self.cli("changes", "--patch", *self.options).out)
        self.assertEqual((self.undo(), self.notes.read_text()), (0, "needed"))

    def test_what_it_can_restore(self):
        self.write("build/a.o")
        commands = [
            "rm -r build",
            "cd build && rm *.o",
            "find . -name '*.o' -delete",
            "python try.py 2>&1 && rm notes.txt",
            ": > notes.txt",
            "nohup rm notes.txt",
            "make; echo 'setsid a & b'; diff <(ls) <(ls build); rm notes.txt",
            "cat > notes.txt <<END\nyou & I\nEND",
            "make 2>&1 &>log; curl 'http://a/?b&c' \"d&e\" f\\&g; rm notes.txt",
            "sed 's/a/&b/' notes.txt > new.txt; echo 'x?a=1&b=2'; rm notes.txt",
            "sqlite3 app.db 'DELETE FROM users'",
        ]
        self.expect("pass", commands, *self.options)
        deletion = self.call("Delete", {"file_path": "notes.txt"}, *self.options, agent="cursor")
        self.assertEqual(deletion[0], "pass")

    @needs_links
    def test_it_cannot_restore_what_is_behind_a_link(self):
        (self.project / "out").symlink_to(self.folder)
        self.expect("ask", ["rm out/other.txt"], *self.options)

    def test_what_it_cannot_restore(self):
        self.write("node_modules/a.js")
        self.write(".git/HEAD")
        self.write(".claude/settings.json")
        commands = [
            "rm ../other.txt",
            "rm -r node_modules",
            "rm -r .git",
            "rm $NAME",
            "make; rm $NAME notes.txt",
            "rm notes.txt &",
            "(sleep 9; rm notes.txt) &echo started",
            "rm notes.txt&# later",
            "bash -c 'rm notes.txt &true'",
            "sh -c '(sleep 9; rm notes.txt)&'",
            "coproc rm notes.txt",
            "coproc { sleep 9; rm notes.txt; }",
            "setsid rm notes.txt",
            "make; sh -c 'setsid -f rm notes.txt'",
            "nohup rm notes.txt & disown",
            "echo rm notes.txt | at now",
            "batch <<< 'rm notes.txt'",
            "screen -dm rm notes.txt",
            "screen -dmS job rm notes.txt",
            "tmux new -d 'rm notes.txt'",
            "systemd-run --user rm notes.txt",
            "sudo -b rm notes.txt",
            "echo > >(sleep 9; rm notes.txt)",
            """python -c 'import subprocess; subprocess.Popen(["rm", "notes.txt"])'""",
            "rm notes.txt; git push --force",
            "rm notes.txt; git clean -fd",
            "rm notes.txt; cat .env",
            "rm notes.txt; psql -c 'DROP TABLE users'",
            "ssh host rm notes.txt",
            "find .claude -mtime +7 -delete",
        ]
        self.expect("ask", commands, *self.options)
        self.assertEqual(self.before("rm notes.txt", folder=self.folder), "ask")
        for manner in ({"run_in_background": True}, {"async": True}, {"mode": "async"}):
            later = {"command": "rm notes.txt", **manner}
            self.assertEqual(self.call("Bash", later, *self.options)[0], "ask", manner)
        remote = self.call("mcp__box__delete_file", {"path": "notes.txt"}, *self.options)
        self.assertEqual(remote[0], "ask")
        self.expect("ask", ["rm notes.txt"], *self.options, "--workspace-exclude", "*.txt")

    def test_it_asks_if_the_checkpoint_fails(self):
        self.state.write_text("in the way")
        kind, reason = self.shell("rm notes.txt", *self.options)
        self.assertEqual((kind, "no undo" in reason), ("ask", True))
        self.assertEqual(self.before("touch new"), "pass")
        self.assertEqual(self.before("rm notes.txt", agent="codex"), "deny")

    def test_it_asks_if_the_checkpoint_is_late(self):
        self.before("make")
        with opened(Workspace(self.project)), mock.patch.object(process, "_CHECKPOINT_SHARE", 0):
            self.assertIn("stayed busy", self.shell("rm notes.txt", *self.options, call="2")[1])
            self.after("make")

    def test_a_read_does_not_wait_for_the_store(self):
        words = "hook", "--agent", "claude", *self.options
        with opened(Workspace(self.project)):
            for after in (False, True):
                sends = event("claude", self.project, "Bash", {"command": "ls"}, after=after)
                self.assertEqual(self.cli(*words, sends=sends), (0, "", ""))

    def test_it_asks_if_the_checkpoint_hangs(self):
        source = (
            "import sys, time; from task_planner.serve.hook import options, process, recording\n"
            "process.DEADLINE = 1.5; recording.begin = lambda *_: time.sleep(60)\n"
            "process.run(options.Options('claude', sys.argv[1]))"
        )
        sends = event("claude", self.project, "Bash", {"command": "rm notes.txt"})
        kind, reason = self.process("-c", source, self.project, sends=sends).heard_by("claude")
        self.assertEqual((kind, "took too long" in reason), ("ask", True))

    def test_reads_and_denied_calls_leave_no_trace(self):
        self.assertEqual([self.before("ls"), self.before("rm -rf /")], ["pass", "deny"])
        self.after("ls")
        self.call("Task", {"prompt": "Tidy up"}, *self.options)
        self.assertFalse(self.state.exists())

    def test_the_store_is_guarded_with_or_without_a_workspace(self):
        commands = [f"rm -r {self.state}", "rm -r $TASK_PLANNER_STATE/*", f"touch {self.state}/x"]
        for options in (self.options, ()):
            self.expect("deny", commands, *options)

    def test_a_folder_above_the_store_is_guarded_once_there_is_one(self):
        os.environ["TASK_PLANNER_STATE"] = str(self.state / "inner")
        self.expect("ask", ["rm -r ../state"])
        self.before("make")
        self.expect("deny", ["rm -r ../state", "mv ../state ../old"])

    def test_a_project_inside_the_state_folder_is_no_store(self):
        os.environ["TASK_PLANNER_STATE"] = str(self.folder)
        self.before("make")
        for options in (self.options, ()):
            self.expect("pass", ["touch a", "touch ../b"], *options)
            self.expect("deny", ["rm -r ../workspace-*"], *options)

    def test_a_script_cannot_do_what_is_forbidden(self):
        self.write("wipe.sh", "rm -rf ~")
        self.write("lift.sh", "echo {} > .claude/settings.json")
        self.write("tidy.sh", 'rm -r "$1"')
        self.expect("deny", ["sh wipe.sh", "./lift.sh"], *self.options)
        self.expect("pass", ["sh tidy.sh"], *self.options)

    def test_all_since_one(self):
        for name in "abc":
            self.before(f"touch {name}")
            self.write(name)
            self.after(f"touch {name}")
        self.assertEqual(self.undo(2, "--since"), 0)
        self.assertEqual(sorted(path.name for path in self.project.iterdir()), ["a", "notes.txt"])

    def test_parallel_calls_lose_nothing(self):
        for agent in ("claude", "gemini"):
            other = self.write("other.txt", "too")
            self.before("rm notes.txt", agent=agent, call="one")
            self.notes.unlink()
            self.before("rm other.txt", agent=agent, call="two")
            self.after("rm notes.txt", agent=agent, call="one")
            other.unlink()
            self.after("rm other.txt", agent=agent, call="two")
            self.assertEqual(self.undo(), 0)
            self.assertEqual((self.notes.read_text(), other.read_text()), ("needed", "too"))

    def test_a_call_with_no_closing_event_loses_nothing(self):
        self.before("rm notes.txt", call="lost")
        self.notes.unlink()
        self.before("touch a")
        self.write("a")
        self.after("touch a")
        self.assertEqual([paths for _, paths in self.history()], [["notes.txt"], ["a"]])
        self.assertEqual([self.undo(1), self.undo(1, "--force")], [3, 0])
        self.assertEqual(self.notes.read_text(), "needed")

    def test_no_credential_is_recorded(self):
        for command in (f"deploy --token {TOKEN}", "mysql -uroot -phunter22 -e 'CALL tidy()'"):
            self.before(command, agent="gemini")
        self.call("Write", {"file_path": "a", "content": TOKEN}, *self.options, agent="copilot")
        self.assertEqual(len(self.history()), 3)
        kept = b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())
        self.assertNotRegex(kept, b"a1B2|hunter22")

    def test_without_a_folder_it_stays_in_the_workspace_that_it_began(self):
        self.write("sub/a")
        self.shell("make", "--workspace")
        kind, _ = self.shell("rm ../notes.txt", "--workspace", folder=self.project / "sub")
        self.assertEqual(kind, "pass")

    def test_a_workspace_that_is_gone_is_brought_back(self):
        self.before("./clean")
        shutil.rmtree(self.project)
        self.after("./clean")
        self.assertEqual((self.undo(), self.notes.read_text()), (0, "needed"))
