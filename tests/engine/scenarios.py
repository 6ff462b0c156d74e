"""The part of tests/scenarios.py about replies that are not what they seem, and about commands."""

import asyncio
from concurrent.futures import Future

from task_planner import TaskPlanner, current_step
from task_planner.cli import shell_executor
from tests.support import Scripted, statuses, step, undo, wait_for
from tests.systems import SH, needs


class Lazy:
    @property
    def __class__(self):
        raise RuntimeError("working outside of context")


class Exits:
    def model_dump(self, **_):
        raise SystemExit


class NoArguments(Exception):
    args = None


async def stream():
    yield


def drop(error):
    try:
        raise error
    except OSError:
        raise RuntimeError("the client's own words") from None


def throw(error):
    raise error


REPLIES = {
    "generator": lambda: (n for n in "ab"),
    "async_generator": stream,
    "future": Future,
    "task": lambda: {"resultType": "task", "taskId": "t1"},
    "input_required": lambda: {"resultType": "input_required", "inputRequests": {}},
    "reset": lambda: drop(ConnectionResetError()),
    "refused": lambda: drop(ConnectionRefusedError()),
    "lazy": Lazy,
    "exits": Exits,
    "no_arguments": lambda: throw(NoArguments()),
}


class Dispatcher(Scripted):
    def end(self, action, parameters, earlier):
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        if action == "shell" and loop:  # this way, the thread does not get the step's context
            return loop.run_in_executor(None, shell_executor, action, parameters)
        if action == "shell":
            return shell_executor(action, parameters)
        if action == "gives_up":
            return self.sleep() if loop else wait_for(lambda: current_step().cancelled) or "half"
        if action in REPLIES:
            return REPLIES[action]()
        return super().end(action, parameters, earlier)

    async def sleep(self):
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            return "half"


class Replies:
    policy = None

    def dispatch(self, *steps, **options):
        self.executor = Dispatcher(self.folder)
        self.target = self.placed(*steps)
        return self.drive(self.target, stop_on_error=False, **options).plan

    def tries(self, *actions):
        plan = self.dispatch(*(step(action, max_retries=1, depends_on=[]) for action in actions))
        return [(str(each.status), each.attempts) for each in plan.steps]

    def shell(self, name, command, cwd=None, **fields):
        parameters = {"command": command, "cwd": cwd or str(self.folder)}
        return step(name, parameters, action="shell", **fields)

    def touch_on(self, **conditions):
        def on_event(event):
            for name, holds in conditions.items():
                if holds(event):
                    (self.folder / name).touch()

        self.planner = TaskPlanner(on_event=on_event)

    def test_a_step_that_returns_because_it_was_told_to_is_unknown_and_keeps_its_result(self):
        self.touch_on(back=lambda event: event.get("result") == "half")
        plan = self.dispatch(
            step("gives_up", timeout=0.1),
            step("other", {"wait_for": "back"}, depends_on=[]),
            step("last", depends_on=["gives_up"]),
            max_workers=2,
        )
        self.assertEqual(statuses(plan), ["unknown", "completed", "pending"])
        self.assertEqual(plan.steps[0].result, "half")
        self.assertRefused(self.drive(self.target), "needs_review")

    def test_a_late_return_settles_a_step_that_never_saw_the_signal(self):
        self.touch_on(
            late=lambda event: event["type"] == "step_unknown",
            settled=lambda event: event["type"] == "step_completed",
        )
        plan = self.dispatch(
            step("slow", {"wait_for": "late"}, timeout=0.1),
            step("other", {"wait_for": "settled"}, depends_on=[]),
            step("last", depends_on=["slow"]),
            max_workers=2,
        )
        self.assertEqual(statuses(plan), ["completed"] * 3)

    def test_work_that_has_not_happened_is_not_completed(self):
        tries = self.tries("generator", "async_generator", "future", "task", "input_required")
        self.assertEqual(tries, [("unknown", 1)] * 4 + [("failed", 1)])

    def test_a_dropped_connection_is_unknown_and_a_refused_one_is_retried(self):
        self.assertEqual(self.tries("reset", "refused"), [("unknown", 1), ("failed", 2)])

    def test_no_reply_is_so_odd_that_the_run_hangs(self):
        tries = self.tries("lazy", "no_arguments", "exits")
        self.assertEqual(tries, [("completed", 1), ("failed", 2), ("unknown", 1)])

    @needs("signals")
    def test_a_command_that_a_signal_ended_is_unknown(self):
        plan = self.dispatch(
            self.shell("a", "kill -9 $$", max_retries=2),
            self.shell("b", "sh -c 'kill $$'; exit $?", max_retries=2, depends_on=[]),
        )
        self.assertEqual([(s.status, s.attempts) for s in plan.steps], [("unknown", 1)] * 2)

    @needs("signals")
    def test_a_timeout_ends_a_command(self):
        plan = self.dispatch(self.shell("a", "trap 'touch ended' TERM; sleep 30", timeout=0.3))
        self.assertEqual(statuses(plan), ["unknown"])
        wait_for((self.folder / "ended").exists, 10)

    @needs(SH)
    def test_commands_and_their_undos_run_in_the_policys_workspace(self):
        root = self.folder.resolve() / "project"
        (root / "inner").mkdir(parents=True)
        self.policy = {"workspace": root}
        self.planner = TaskPlanner(policy=self.policy)
        back = undo("b", {"command": "ls inner"}, action="shell")
        plan = self.dispatch(
            step("a", {"command": "pwd -P"}, action="shell", undo="keep"),
            self.shell("b", ["pwd", "-P"], "inner", undo=back),
        )
        folders = [each.result["stdout"] for each in plan.steps]
        self.assertEqual(folders, [str(root), str(root / "inner")])
        self.assertTrue(self.drive_back(self.target))
        self.assertEqual(self.executor.actions, ["shell"] * 3)
