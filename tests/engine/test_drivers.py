"""What differs between drivers: threads that outlive a run, pools, signals and cancellation."""

import asyncio
import builtins
import contextlib
import contextvars
import multiprocessing
import os
import signal
import sys
import threading
import time
import urllib.error
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from task_planner import OutcomeUnknown, TaskPlanner, current_step
from task_planner.engine import driver
from tests.support import PlanTest, statuses, step, wait_for
from tests.systems import needs


def misbehave(action, parameters):
    if action == "die":
        os._exit(1)
    return {"n": 1, "lock": threading.Lock()}


class Threads(PlanTest):
    def test_a_slow_call_is_not_dispatched_again_while_it_runs(self):
        plan = self.approved(step("a", {"wait_for": "go"}, timeout=0.2, idempotent=True))
        self.assertEqual(self.planner.execute_plan(plan, self.executor).code, "needs_review")
        again = self.planner.execute_plan(plan, self.executor)
        self.assertRefused(again, "needs_review")
        self.assertIn("still running", again.reason)
        with self.assertLogs("task_planner", "WARNING") as logs:
            (self.folder / "go").touch()
            wait_for(lambda: logs.output)
        self.assertIn("Step a ended (returned) after its run", logs.output[0])
        self.assertEqual(statuses(plan), ["unknown"])
        self.assertTrue(self.planner.execute_plan(plan, self.executor))

    def test_a_late_outcome_settles_the_step_and_the_run_goes_on(self):
        def execute(action, parameters):
            if action == "slow":
                wait_for(lambda: plan.steps[0].status == "unknown")
            elif action == "other":
                wait_for(lambda: plan.steps[0].status == "completed")
            return action

        plan = self.approved(step("slow", timeout=0.01), step("other", depends_on=[]), step("last"))
        self.assertTrue(self.planner.execute_plan(plan, execute, max_workers=2))
        self.assertIn("step_unknown", [event["type"] for event in plan.history])

    def test_a_run_that_is_over_waits_for_the_result_of_a_step_that_gives_up(self):
        def execute(*_):
            wait_for(lambda: current_step().cancelled)
            time.sleep(0.25)
            return "half"

        plan = self.approved(step("backup", timeout=0.05), step("last"))
        self.assertEqual(self.planner.execute_plan(plan, execute).results[0]["result"], "half")
        self.assertEqual(statuses(plan), ["unknown", "pending"])
        self.planner.resolve_step(plan, "backup", done=True)
        self.assertEqual(plan.steps[0].result, "half")

    def test_stop_ends_a_long_backoff(self):
        stop = threading.Event()
        timer = threading.Timer(0.05, stop.set)
        planner = TaskPlanner(backoff=600, on_event=lambda e: "delay" in e and timer.start())
        plan = self.approved(step("a", {"raises": ["error"]}))
        self.assertEqual(planner.execute_plan(plan, self.executor, stop=stop).code, "stopped")

    def test_timeouts_of_http_clients_and_wrapped_ones_are_unknown_outcomes_too(self):
        wrapped = RuntimeError()
        wrapped.__cause__ = wrapped.__context__ = TimeoutError()
        errors = [type("ReadTimeout", (OSError,), {})(), urllib.error.URLError(TimeoutError())]
        errors.append(ConnectionError(TimeoutError()))  # as requests reports a slow body
        if group := getattr(builtins, "ExceptionGroup", None):
            errors.append(group("tasks", [ValueError(), OutcomeUnknown()]))
        for error in (*errors, wrapped):

            def execute(*_, error=error):
                raise error

            outcome = self.planner.execute_plan(self.approved(step("upload")), execute)
            self.assertEqual(statuses(outcome.plan), ["unknown"])

    def test_the_callers_context_reaches_the_threads(self):
        user = contextvars.ContextVar("user")
        user.set("admin")
        plan = self.approved(step("a"))
        outcome = self.planner.execute_plan(plan, lambda *_: user.get(), max_workers=2)
        self.assertEqual(outcome.results[0]["result"], "admin")

    def test_ctrl_c_at_any_line_of_a_run_leaves_it_resumable(self):
        def trace(frame, event, _):
            nonlocal lines
            if effects and "engine" in frame.f_code.co_filename and len(effects) < 3:
                lines -= event == "line"
                if lines < 0:
                    raise KeyboardInterrupt
            return trace

        for limit in range(2000):
            lines, effects = limit, []
            plan = self.approved(step("a"), step("b"), step("c"))
            tracer = sys.gettrace()
            with contextlib.suppress(KeyboardInterrupt):
                sys.settrace(trace)
                self.planner.execute_plan(plan, lambda action, _, log=effects: log.append(action))
            sys.settrace(tracer)
            for name in [s.step_id for s in plan.steps if s.status == "unknown"]:
                self.planner.resolve_step(plan, name, done=name in effects)
            self.planner.execute_plan(plan, lambda action, _, log=effects: log.append(action))
            self.assertEqual((plan.status, effects), ("completed", ["a", "b", "c"]))
            if lines > 0:  # the run was over first, so every line has had its turn
                break
        self.assertGreater(lines, 0)

    @needs("signals")
    def test_a_real_ctrl_c_is_recorded_and_raised(self):
        for workers in (1, 2):
            self.saved(
                step("a"), step("b", {"touch": f"in{workers}", "wait_for": "never"}), step("c")
            )
            process = self.python(
                "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
                "from task_planner import TaskPlanner; from tests.support import Scripted\n"
                f"TaskPlanner().execute_plan('plan.json', Scripted('.'), max_workers={workers})"
            )
            wait_for((self.folder / f"in{workers}").exists)
            process.send_signal(signal.SIGINT)
            self.assertIn("KeyboardInterrupt", process.communicate(timeout=20)[1])
            plan = self.planner.load_plan(self.path)
            self.assertEqual(statuses(plan), ["completed", "unknown", "pending"])
            self.assertIn("KeyboardInterrupt", plan.steps[1].error)


class Pools(PlanTest):
    def test_time_in_a_pools_queue_is_not_the_steps_time(self):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(time.sleep, 0.6)
            plan = self.approved(step("a", timeout=0.4))
            self.assertTrue(self.planner.execute_plan(plan, self.executor, pool=pool))

    def test_process_pools(self):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            plan = self.approved(step("odd", max_retries=0), step("die"))
            unsent = self.planner.execute_plan(plan, lambda *_: 1, pool=pool)
            self.assertIn("could not be started", unsent.reason)
            outcome = self.planner.execute_plan(plan, misbehave, pool=pool)
        self.assertEqual(statuses(plan), ["completed", "unknown"])
        self.assertEqual(outcome.results[0]["result"], {"n": 1, "lock": {"$unstorable": "lock"}})


class Asyncio(PlanTest):
    def test_a_hundred_steps_are_in_flight_together(self):
        async def main():
            started, everyone = [], asyncio.Event()

            async def execute(action, parameters):
                started.append(action)
                if len(started) == 100:
                    everyone.set()
                await asyncio.wait_for(everyone.wait(), 20)
                return current_step().step_id

            return await self.planner.execute_plan_async(plan, execute, max_workers=100)

        plan = self.approved(*(step(f"s{n}", depends_on=[]) for n in range(100)))
        results = [row["result"] for row in asyncio.run(main()).results]
        self.assertEqual(results, [f"s{n}" for n in range(100)])

    def test_a_timeout_stays_unknown_whatever_a_client_makes_of_being_cancelled(self):
        async def execute(*_):
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                raise ConnectionError from None

        plan = self.approved(step("a", timeout=0.05))
        asyncio.run(self.planner.execute_plan_async(plan, execute))
        self.assertEqual(statuses(plan), ["unknown"])

    def test_plain_and_async_tools_mix_and_the_plain_api_works_inside_a_loop(self):
        def plain():
            return threading.current_thread() is threading.main_thread()

        async def awaited():
            return plain()

        async def main():
            planner = TaskPlanner(True, tools=[plain, awaited])
            outcome = await planner.execute_plan_async(self.pending(step("plain"), step("awaited")))
            return outcome.results + planner.execute_plan(self.pending(step("plain"))).results

        self.assertEqual([row["result"] for row in asyncio.run(main())], [False, True, True])

    def test_after_a_cancellation_no_task_acts_and_a_thread_is_reported(self):
        acted, release = [], threading.Event()

        async def task():
            try:
                acted.append("task started")
                await asyncio.sleep(60)
            finally:
                await asyncio.sleep(0.01)
                acted.append("task unwound")

        def thread():
            acted.append("thread started")
            release.wait(60)

        async def main():
            planner = TaskPlanner(tools=[task, thread])
            run = asyncio.ensure_future(planner.execute_plan_async(self.path, max_workers=2))
            while len(acted) < 2 and not run.done():
                await asyncio.sleep(0.001)
            run.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await run
            self.assertEqual(acted[2:], ["task unwound"])

        self.saved(step("task"), step("thread", depends_on=[]), step("task2", action="task"))
        asyncio.run(main())
        with self.assertLogs("task_planner", "WARNING") as logs:
            release.set()
            wait_for(lambda: logs.output and not driver._at_work)
        self.assertEqual(
            statuses(self.planner.load_plan(self.path)), ["unknown", "unknown", "pending"]
        )
