"""What task_planner costs for one small step, beside its peers in the same run.

    pip install apache-burr langgraph langgraph-checkpoint-sqlite dbos     # each is optional
    python benchmarks/overhead.py [peers] [scale] [wide] [items]

Files go in a temp folder below the current one, since a sync is free on a RAM disk.
"""

import asyncio
import compileall
import itertools
import json
import logging
import os
import re
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
os.environ.update(LANGSMITH_TRACING="false", BURR_TELEMETRY_ENABLED="false")

from task_planner import TaskPlanner  # noqa: E402

CHAIN = 1000
ROUNDS = 9
# What the first run imports later counts too.
FIRST_RUN = (
    "task_planner; p = task_planner.TaskPlanner(True);"
    "p.execute_plan(p.create_plan('', '', [{'description': '', 'action': 'a'}]), lambda *_: 1)"
)
planner = TaskPlanner(backoff=0)


def work(*_):
    return {"ok": True}


def steps(count, **fields):
    return [
        {"description": f"Step {n}", "action": "noop", "parameters": {"id": n}, **fields}
        for n in range(count)
    ]


def approved(items):
    plan = planner.create_plan("Benchmark", "", items)
    planner.approve_plan(plan)
    return plan


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


# Each of these builds a chain, stored at `path` unless that is None, and returns what is timed.


def ours(path):
    plan = approved(steps(CHAIN))
    if path:
        planner.save_plan(plan, path)
    return lambda: planner.execute_plan(path or plan, work) or sys.exit("the run failed")


def floor(path):
    def run():
        with open(path, "ab", buffering=0) as file:
            for number in range(CHAIN):
                file.write(json.dumps([number, work()]).encode() + b"\n")
                os.fsync(file.fileno())

    return run


def burr(path):
    from burr.core import ApplicationBuilder, action
    from burr.core.persistence import SQLitePersister

    @action(reads=["n"], writes=["ok", "n"])
    def node(state):
        return state.update(**work(), n=state["n"] + 1)

    names = [f"n{number}" for number in range(CHAIN)]
    builder = ApplicationBuilder().with_actions(**dict.fromkeys(names, node))
    builder = builder.with_transitions(*itertools.pairwise(names)).with_entrypoint(names[0])
    if path:
        persister = SQLitePersister(path, connect_kwargs={"check_same_thread": False})
        persister.initialize()
        builder = builder.with_state_persister(persister)
    application = builder.with_state(n=0).build()
    return lambda: application.run(halt_after=[names[-1]])


def langgraph(path):
    """One node in a loop, which is LangGraph's quickest way to take many steps."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, StateGraph

    graph = StateGraph(dict).add_node("node", lambda state: {**work(), "n": state["n"] + 1})
    graph.set_entry_point("node")
    graph.add_conditional_edges("node", lambda state: END if state["n"] == CHAIN else "node")
    saver = SqliteSaver(sqlite3.connect(path, check_same_thread=False)) if path else None
    application = graph.compile(checkpointer=saver)
    config = {"recursion_limit": 2 * CHAIN, "configurable": {"thread_id": "1"}}
    return lambda: application.invoke({"n": 0}, config, durability="sync" if path else None)


def dbos(path):
    from dbos import DBOS

    DBOS.destroy(destroy_registry=True)
    DBOS(config={"name": "chain", "system_database_url": f"sqlite:///{path}", "log_level": "ERROR"})
    step = DBOS.step()(work)
    chain = DBOS.workflow()(lambda: [step() for _ in range(CHAIN)])
    DBOS.launch()
    return lambda: (chain(), DBOS.destroy())


def compare(title, unit, timers, turns=ROUNDS):
    """Take turns, so that all see the same machine, and print medians."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(turns)]
    print(f"\n{title}")
    for name in timers:
        ratio = median(times[name] / times["ours"] for times in rounds)
        told = f"ours is {max(ratio, 1 / ratio):.2f} times {'faster' if ratio >= 1 else 'slower'}"
        value = median(times[name] for times in rounds)
        print(f"  {name:10} {value:8.1f} {unit}  {told if name != 'ours' else ''}")


def chain_timers(builders, folder=None):
    def timer(build):
        path = folder and os.path.join(tempfile.mkdtemp(dir=folder), "store")
        return seconds(build(path)) / CHAIN * 1e6

    present = [b for b in builders if b in (ours, floor) or find_spec(b.__name__)]
    return {build.__name__: lambda build=build: timer(build) for build in present}


def import_time(module):
    source = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", source], cwd=ROOT)) * 1000


def peers(folder):
    compare("In memory, a step", "us", chain_timers([ours, burr, langgraph]))
    compare("Durable, beside one line and a sync", "us", chain_timers([ours, floor], folder))
    compare("Durable, a step", "us", chain_timers([ours, burr, langgraph, dbos], folder), turns=3)
    compileall.compile_dir(ROOT / "task_planner", quiet=1)  # as pip did for the peers
    modules = {"ours": FIRST_RUN, "burr": "burr.core", "langgraph": "langgraph.graph"}
    present = {name: m for name, m in modules.items() if name == "ours" or find_spec(name)}
    timers = {name: lambda m=m: import_time(m) for name, m in present.items()}
    compare("Import, and for ours a first run too", "ms", timers)


def peak_mb():
    """On Linux, `ru_maxrss` starts at the peak of the parent process."""
    if sys.platform == "linux":
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def cycle(count, path):
    """Print the time a step of each phase, and the peak memory. Runs in a process of its own."""
    given, plans = steps(count), []
    phases = {
        "create": lambda: plans.append(planner.create_plan("Benchmark", "", given)),
        "validate": lambda: planner.validate_plan(plans[0]),
        "approve": lambda: planner.approve_plan(plans[0]),
        "run": lambda: planner.execute_plan(plans[0], work) or sys.exit("the run failed"),
        "save": lambda: planner.save_plan(plans[0], path),
        "load": lambda: plans.append(planner.load_plan(path)),
    }
    times = {name: seconds(phase) / count * 1e6 for name, phase in phases.items()}
    os.remove(path)
    print(json.dumps({**times, "peak": peak_mb()}))


def scale(folder):
    def once(count):
        command = [sys.executable, __file__, "--cycle", str(count), os.path.join(folder, "p.json")]
        return json.loads(subprocess.check_output(command))

    rounds = [(once(10_000), once(100_000)) for _ in range(5)]
    print("\nA step, at 10,000 and 100,000 steps (best of 5)")
    for name in rounds[0][0]:
        small, large = (min(pair[size][name] for pair in rounds) for size in (0, 1))
        growth = "MB" if name == "peak" else f"us  grows {large / small:.2f} times"
        print(f"  {name:10} {small:8.1f} {large:8.1f} {growth}")


def wide(_):
    async def nap(*_):
        await asyncio.sleep(0.05)

    async def naps():
        plan, start = approved(steps(100, depends_on=[])), time.perf_counter()
        await planner.execute_plan_async(plan, nap, max_workers=100)
        return time.perf_counter() - start

    took = median(asyncio.run(naps()) for _ in range(ROUNDS))
    print(f"\n100 independent steps of 50 ms under asyncio: {took * 1000:.0f} ms")

    def failing(count):
        """Half of the steps retry and fail, and the other half is skipped for it."""
        roots = steps(count // 2, depends_on=[], max_retries=1)
        plan = approved(roots + [{**r, "depends_on": [f"step{n}"]} for n, r in enumerate(roots, 1)])
        return seconds(lambda: planner.execute_plan(plan, lambda *_: 1 / 0, stop_on_error=False))

    def waiting(count):
        plan = approved(steps(count, depends_on=[]))
        return seconds(
            lambda: asyncio.run(planner.execute_plan_async(plan, nap, max_workers=count))
        )

    for graph in (failing, waiting):
        small, large = (graph(n) / n * 1e6 for n in (10_000, 100_000))
        print(f"A step of a wide {graph.__name__} graph: {small:.0f} us, then {large:.0f} us")


def repeat(form, count):
    """Print the time of one call and the peak memory, for a loop or as many steps that refer."""

    def execute(action, parameters):
        return list(range(count)) if action == "list_ids" else work()

    calls = [{"description": "", "action": "noop", "parameters": {"id": "${item}"}}]
    calls[0] |= {"for_each": "${step1.result}", "max_items": count}
    if form == "steps":
        calls = steps(count, parameters={"id": "${step1.result[0]}"})
    plan = approved([{"description": "", "action": "list_ids"}, *calls])
    took = seconds(lambda: planner.execute_plan(plan, execute) or sys.exit("the run failed"))
    print(json.dumps([took / count * 1e6, peak_mb()]))


def items(_):
    print("\nAn item of a loop, beside a step with one reference (best of 3)")
    for form, count in itertools.product(("items", "steps"), (10_000, 100_000)):
        command = [sys.executable, __file__, "--repeat", form, str(count)]
        took, peak = min(json.loads(subprocess.check_output(command)) for _ in range(3))
        print(f"  {count:7,} {form}: {took:5.0f} us each, {peak:4.0f} MB")


if __name__ == "__main__":
    logging.getLogger("task_planner").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (peers, scale, wide, items)}
    if sys.argv[1:2] == ["--cycle"]:
        cycle(int(sys.argv[2]), sys.argv[3])
    elif sys.argv[1:2] == ["--repeat"]:
        repeat(sys.argv[2], int(sys.argv[3]))
    elif not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    else:
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            for name in sys.argv[1:] or parts:
                parts[name](os.path.abspath(scratch))
