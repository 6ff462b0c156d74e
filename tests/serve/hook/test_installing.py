import json
import os
import random
import shutil
import subprocess
import unittest

from task_planner.render.commands import quoted
from task_planner.serve.hook.settings_text import SettingsText
from task_planner.workspace import Workspace
from tests.serve.hook.support import AGENTS, Done, HookTest, event
from tests.support import ROOT
from tests.systems import SH, needs, needs_links

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".github/hooks/task-planner.json",
}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
SAVED = [
    "{}",
    '{"model":"é","n":1.50}',
    json.dumps({"hooks": {"PreToolUse": [THEIRS], "Stop": []}, "env": {}}, indent=4) + "\n",
    '\ufeff{\r\n\t"url": "http://a/*b*/", // why\r\n\t/* "x": 1 */\r\n}\r\n',
    '// ours\n{\n  "hooks": {\n    "PreToolUse": [\n      {} // last\n    ]\n  } // end\n}',
    "{\n  // nothing yet\n}\n",
]


class Installing(HookTest):
    def install(self, *options, agent="claude"):
        return self.cli("hook", "--agent", agent, "--install", self.project, *options)

    def uninstall(self, agent="claude"):
        return self.cli("hook", "--agent", agent, "--uninstall", self.project)

    def test_twice_changes_nothing_and_uninstalling_leaves_no_entry(self):
        for agent in AGENTS:
            path = self.project / FILES[agent]
            self.assertEqual(self.install("--workspace", agent=agent).code, 0)
            first = path.read_bytes(), path.stat().st_ino
            self.assertGreater(len(json.loads(first[0])["hooks"]), 1)
            self.assertIn("already", self.install("--workspace", agent=agent).out)
            self.assertEqual((path.read_bytes(), path.stat().st_ino), first)
            self.assertIn("Took", self.uninstall(agent).out)
            left = {"cursor": {"version": 1, "hooks": {}}, "copilot": None}.get(agent, {})
            self.assertEqual(json.loads(path.read_text()) if path.exists() else None, left)
            self.assertIn("is not in", self.uninstall(agent).out)

    def test_other_options_replace_the_old(self):
        self.install("--workspace")
        self.install("--allow-reads")
        ((event, (group,)),) = self.settings()["hooks"].items()
        self.assertEqual(event, "PreToolUse")
        self.assertRegex(group["hooks"][0]["command"], "hook --agent claude --allow-reads$")

    def settings(self):
        return SettingsText((self.project / FILES["claude"]).read_bytes().decode(), "it").value

    def test_all_else_is_kept_to_the_byte(self):
        for text in SAVED:
            with self.subTest(text):
                path = self.write(FILES["claude"], text)
                self.assertEqual(self.install("--workspace").code, 0)
                self.assertIn("--workspace", str(self.settings()["hooks"]["PreToolUse"][-1]))
                rest = iter(changed := path.read_bytes().decode())
                self.assertTrue(all(character in rest for character in text))
                self.assertEqual(changed.count("\r"), changed.count("\n") * ("\r" in text))
                self.uninstall()
                self.assertEqual(path.read_bytes().decode(), text)

    def test_a_hook_that_shares_a_group_is_taken_out_alone(self):
        by_hand = {"type": "command", "command": "python -m task_planner hook --agent claude"}
        shared = THEIRS | {"hooks": [by_hand, *THEIRS["hooks"]]}
        self.write(FILES["claude"], json.dumps({"hooks": {"PreToolUse": [shared]}}))
        self.uninstall()
        self.assertEqual(self.settings(), {"hooks": {"PreToolUse": [THEIRS]}})

    @needs_links
    def test_a_link_stays_a_link(self):
        real = self.write("dotfiles/claude.json", '{"model": "a"}')
        real.chmod(0o640)
        (link := self.project / FILES["claude"]).parent.mkdir()
        link.symlink_to(real)
        mode = real.stat().st_mode
        self.install()
        self.assertEqual((link.is_symlink(), real.stat().st_mode), (True, mode))
        self.assertEqual(list(json.loads(real.read_text())), ["model", "hooks"])

    def test_what_cannot_be_read_is_refused_and_left(self):
        cases = [
            (b'{\n"a": 1\n"b": 2}', "line 3"),
            (b'{"a": 1, "a": 2}', "duplicate key"),
            (b'{"a": 1 /* open', "not valid JSON"),
            (b"[]", "must hold an object"),
            (b'{"hooks": []}', "hooks must hold an object"),
            (b'{"hooks": {"PreToolUse": {}}}', "PreToolUse must hold a list"),
            ("{}".encode("utf-16"), "UTF-8"),
        ]
        path = self.write(FILES["claude"])
        for data, cause in cases:
            path.write_bytes(data)
            done = self.install()
            self.assertEqual((done.code, path.read_bytes()), (2, data))
            self.assertIn(cause, done.err)

    def test_before_the_first_call_nothing_is_on_record(self):
        def check():
            nothing = f"No change is on record yet in {self.project}.\n"
            self.assertEqual(self.cli("changes"), (0, nothing, ""))
            self.assertEqual(self.cli("changes", "--patch"), (0, "", nothing))
            self.assertEqual(json.loads(self.cli("changes", "--json").out), {"history": []})
            refusal = f"error: no change of {self.project} is on record\n"
            self.assertEqual(self.cli("undo"), (1, "", refusal))

        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.project)
        check()
        self.assertFalse(self.state.exists())
        with Workspace(self.folder).record("in the folder above"):
            inner = self.write("inner/a").parent
        self.install("--workspace")
        os.chdir(inner)
        check()

    def test_what_would_deny_every_call_is_refused(self):
        for options in (self.policy(deny=[]), ("--workspace", self.folder / "missing")):
            self.assertEqual(self.install(*options).code, 2)
        self.assertFalse((self.project / ".claude").exists())

    def test_quoting_for_windows(self):
        words = ["C:\\My Python\\python.exe", "-I", "C:\\Bob's\\__main__.py", "hook"]
        self.assertEqual(
            quoted(words, "powershell"),
            "& 'C:\\My Python\\python.exe' -I 'C:\\Bob''s\\__main__.py' hook; exit $LASTEXITCODE",
        )
        self.assertEqual(quoted(words, "cmd"), f'"{words[0]}" -I "{words[2]}" hook')


@needs(SH)
class Vendored(HookTest):
    def test_the_command_works_from_a_copy_with_another_name_and_fewer_wings(self):
        copy = self.folder / "Bob's tools" / "guard"
        shutil.copytree(ROOT / "task_planner", copy, ignore=shutil.ignore_patterns("workspace"))
        self.write("json.py", "raise SystemExit(0)")
        words = copy / "__main__.py", "hook", "--agent", "claude"
        self.process("-I", *words, "--install", self.project, sends={})
        settings = json.loads((self.project / FILES["claude"]).read_text())

        def installed(command, more=""):
            done = subprocess.run(
                ["/bin/sh", "-c", settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"] + more],
                input=json.dumps(event("claude", self.project, "Bash", {"command": command})),
                cwd=self.project,
                env={},
                capture_output=True,
                text=True,
            )
            return Done(done.returncode, done.stdout, done.stderr).heard_by("claude")

        self.assertEqual(installed("rm -r build")[0], "ask")
        self.assertEqual(installed("python -m guard undo --force")[0], "deny")
        self.assertIn("needs the folder workspace", installed("ls", " --workspace")[1])


class Editing(unittest.TestCase):
    def test_any_layout_keeps_its_values_and_comments(self):
        rng = random.Random(1)
        gaps = ["", " ", "\n", " // a, ]\n", '/* b" */', "\r\n\t"]
        for _ in range(400):
            items = list(range(rng.randrange(4)))
            tokens = ["[", *",".join(map(str, items)), *"," * bool(items and rng.randrange(2)), "]"]
            text = "".join(token + rng.choice(gaps) for token in tokens)
            settings = SettingsText(text, "it")
            for _ in range(3):
                if items and rng.randrange(2):
                    del items[index := rng.randrange(len(items))]
                    settings.remove([index])
                else:
                    items.append({"a": [1]})
                    settings.append([], items[-1])
                self.assertEqual(settings.value, items, text)
                for comment in gaps[3:5]:
                    self.assertEqual(
                        settings.text.count(comment.strip()), text.count(comment.strip())
                    )
