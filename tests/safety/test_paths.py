import random
import unittest
from unittest import mock

from task_planner import TaskPlanner
from task_planner.readers import paths
from task_planner.safety.places import SENSITIVE_PATHS

from .support import alarms, assess, call, only, step


class Spelling(unittest.TestCase):
    def test_normalize(self):
        for written, normal in {
            "/tmp/../etc//./hosts": "/etc/hosts",
            "//etc/": "/etc",
            "${HOME}/a": "~/a",
            "%USERPROFILE%\\a": "~/a",
            "$HOMEWORK/a": "$HOMEWORK/a",
            "~/../../etc": "/etc",
            "\\\\?\\C:\\Windows.\\x": "c:/windows/x",
            "file:///C:/Temp": "c:/temp",
            "a/../../b": "../b",
        }.items():
            self.assertEqual(paths.normalize(written), normal)

    def test_reach(self):
        for expected, written in {
            "root": "/ /* /tmp/.. C:\\ d:/* /mnt/c",
            "home": "~ ~/ ~bob $HOME/* /home/me /Users/me/.* /root C:\\Users\\me /home",
            "system": "/etc /usr/* /private/etc /var/lib C:\\Windows %SystemRoot% /System",
            None: "/tmp /tmp/x /srv/data ~/.bashrc /var/kiosk4 . * etc /etcetera",
        }.items():
            for path in written.split():
                self.assertEqual(paths.reach(path), expected, path)
        self.assertIsNone(paths.reach(""))

    def test_the_quick_look_never_misses(self):
        pieces = (
            "/ / / \\ . .. ~ C: etc ETC dev private home me mnt c .ssh Windows %windir%".split()
        )
        pieces += [" ", "$HOME", ".bashrc", "file://", "a"]
        chance, known = random.Random(1), paths.PathSet(SENSITIVE_PATHS)
        samples = ["".join(chance.choices(pieces, k=chance.randint(1, 7))) for _ in range(5000)]
        quick = list(map(known.find, samples))
        with mock.patch.object(known, "may_hold", lambda path: True):
            self.assertEqual(quick, list(map(known.find, samples)))
        self.assertGreater(sum(map(bool, quick)), 100)


class Sensitive(unittest.TestCase):
    def test_by_component(self):
        for path in (
            *"/etc/passwd /tmp/../etc c:/windows C:\\WINDOWS\\x /private/etc/hosts".split(),
            *"~/.ssh/id_rsa /home/me/.aws/credentials /root/.bashrc ../../../etc/hosts".split(),
        ):
            with self.subTest(path):
                finding = only(call("read_file", {"path": path}), "path.sensitive")
                self.assertEqual(finding.message, f"Sensitive path in path: {path}")

    def test_ordinary_values_are_no_finding(self):
        for parameters in (
            {"path": "/home/me/project/a.txt"},
            {"path": "/etcetera/x", "file": "config/etc/app.ini", "output": "/dev/null"},
            {"endpoint": "/api/process", "url": "https://example.com/etc/passwd"},
            {"endpoint": "/sys/health"},
            {"path": "notes.md", "content": "/etc/passwd"},
        ):
            self.assertEqual(call("process", parameters).findings, [], parameters)
        self.assertEqual(call("http_get", {"path": "/dev/users"}).findings, [])

    def test_found_in_any_parameter_and_at_any_depth(self):
        for parameters in (
            {"thing": "/etc/hosts"},
            {"thing": [{"files": ["a", "/etc/hosts"]}]},
            {"url": "file:///etc/hosts"},
            {"path": "etc/hosts", "cwd": "/"},
        ):
            self.assertEqual(alarms(assess(step("work", parameters))), ["path.sensitive"])

    def test_commands_may_read_the_system_but_not_its_secrets(self):
        for command in ("cat /etc/hosts /proc/cpuinfo >/dev/null", "cat ~/.ssh/id_rsa.pub"):
            self.assertEqual(alarms(call("shell", {"command": command})), [])
        for command in ("cat /etc/shadow", "head ~/.ssh/id_rsa"):
            found = alarms(call("shell", {"command": command}))
            self.assertEqual(found, ["credential.read", "path.sensitive"])
        found = alarms(call("shell", {"command": "echo x >> /etc/hosts"}))
        self.assertEqual(found, ["path.sensitive"])

    def test_an_appended_path_counts_at_once(self):
        planner = TaskPlanner()
        steps = step("read_file", {"path": "/srv/hr/pay"}), step("sh", {"cmd": "cat /srv/hr/pay"})
        self.assertEqual(alarms(assess(*steps, planner=planner)), [])
        planner.safety_validator.sensitive_paths.append("/srv/hr/")
        self.assertEqual(alarms(assess(*steps, planner=planner)), ["path.sensitive"] * 2)


class Reach(unittest.TestCase):
    def test_wiping_is_an_error_unless_the_policy_lowers_it(self):
        for path in ("/", "~", "/usr", "C:\\"):
            self.assertFalse(call("delete_folder", {"path": path}).valid)
            lowered = {"severity": {"path.wipe": "warning"}}
            self.assertTrue(call("delete_folder", {"path": path}, policy=lowered).valid)

    def test_what_is_no_wipe(self):
        self.assertTrue(call("delete_files", {"path": "~", "pattern": "*.tmp"}).valid)
        self.assertTrue(call("delete_cookie", {"path": "/"}).valid)
        self.assertTrue(call("delete_file", {"path": "a.txt", "cwd": "~"}).valid)
        self.assertEqual(call("list_files", {"path": "/"}).findings, [])

    def test_a_command_runs_in_its_folder(self):
        self.assertFalse(call("shell", {"command": "rm -rf *", "cwd": "/"}).valid)
        self.assertTrue(call("shell", {"command": "rm -rf *", "cwd": "/tmp/build"}).valid)


class Workspace(unittest.TestCase):
    def alarms(self, action, parameters):
        steps = step("get"), step(action, parameters)
        found = alarms(assess(*steps, policy={"workspace": "/srv/app"}))
        return [code for code in found if code.startswith("path.")]

    def test_writes_outside_are_errors(self):
        for action, parameters in [
            ("write_file", {"path": "/srv/app2/x"}),
            ("write_file", {"path": "../x"}),
            ("write_file", {"path": "/srv/app/../x"}),
            ("write_file", {"path": "x", "cwd": "/srv"}),
            ("copy_file", {"source": "a", "destination": "/srv/b"}),
            ("move_file", {"source": "/srv/a", "destination": "b"}),
            ("fetch", {"url": "https://example.com", "output_path": "/srv/b"}),
            ("shell", {"command": "echo hi > /srv/b"}),
            ("shell", {"command": "cd /srv && touch b"}),
            ("run_python", {"code": "open('/srv/b', 'w')"}),
        ]:
            self.assertEqual(self.alarms(action, parameters), ["path.workspace"], parameters)

    def test_reads_and_writes_inside_pass(self):
        for action, parameters in [
            ("write_file", {"path": "/srv/app/a/../x"}),
            ("write_file", {"path": "/srv/${step1.result}/x"}),
            ("read_file", {"path": "/srv/other"}),
            ("copy_file", {"source": "/srv/a", "destination": "b"}),
            ("shell", {"command": "sort /srv/a > b 2>/dev/null"}),
        ]:
            self.assertEqual(self.alarms(action, parameters), [], parameters)

    def test_what_cannot_be_told_is_a_warning(self):
        self.assertEqual(self.alarms("shell", {"command": "touch $OUT/x"}), ["path.unconfined"])
        self.assertEqual(self.alarms("frobnicate", {"path": "/srv/b"}), ["path.unconfined"])
