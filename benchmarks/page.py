"""What it costs the review page to watch, beside loading everything in the same run.

    python benchmarks/page.py

Times are the server's CPU time for an answer, with its JSON but without the socket.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import TaskPlanner, current_step  # noqa: E402
from task_planner.planner import context_of  # noqa: E402
from task_planner.serve.page.desk import Desk, Person  # noqa: E402
from task_planner.serve.page.site import Site  # noqa: E402

STEPS, PLANS, NEW = 10_000, 1000, 10
planner = TaskPlanner()
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return (time.process_time() - start) * 1000, result


def ask(reader, **fields):
    body = reader({"token": "", **{name: str(value) for name, value in fields.items()}}).body
    json.dumps(body)
    return body


def plan_of(count, action="read_file"):
    steps = [
        {"description": f"Read {n}", "action": action, "parameters": {"path": f"{n}.txt"}}
        for n in range(count)
    ]
    return planner.create_plan("Benchmark", "", steps)


def site_of(folder):
    return Site(Desk(context_of(planner), folder, Person("benchmark")))


def watch_a_run(folder):
    """Poll from inside a real run, every few steps from its middle on."""
    path, site, times, seq = os.path.join(folder, "plan.json"), site_of(folder), {}, 0
    planner.save_plan(plan_of(STEPS), path)
    planner.approve_plan(path)

    def poll():
        nonlocal seq
        news = ask(site.news, plan="plan.json", seq=seq)
        if moved := news.get("moved"):
            ask(site.cards, plan="plan.json", of=",".join(map(str, moved)))
        seq = news.get("seq", seq)

    def execute(*_):
        past = int(current_step().step_id.removeprefix("step")) - STEPS // 2
        if past in range(0, 16 * NEW, NEW):
            for name, function in (
                (f"a poll with {NEW} new steps", poll),
                ("a poll with nothing new", poll),
                ("a poll of its inbox", lambda: ask(site.news)),
                ("load_plan", lambda: planner.load_plan(path)),
            ):
                times.setdefault(name, []).append(timed(function)[0])
        return "text"

    assert planner.execute_plan(path, execute)
    print(f"A running plan of {STEPS:,} steps, half done (medians of 15):")
    for name, (_, *rest) in times.items():  # the first poll loads the plan
        ratio = median(times["load_plan"][1:]) / median(rest)
        print(f"  {name:<28}{median(rest):8.2f} ms, {ratio:6.1f} times cheaper than a load")


def refresh_an_inbox(folder):
    for number in range(PLANS):
        planner.save_plan(plan_of(10), os.path.join(folder, f"{number}.json"))
    site = site_of(folder)
    print(f"An inbox of {PLANS:,} plans of 10 steps:")
    for name, change in (("the first look", None), ("nothing changed", None), ("one approved", 7)):
        if change:
            planner.approve_plan(os.path.join(folder, f"{change}.json"))
        opened.clear()
        cost = timed(ask, site.news)[0]
        plans = {path for path in opened if path.endswith(".json")}
        print(f"  {name:<28}{cost:8.2f} ms, {len(plans):,} plan files opened")


def show_a_large_plan(folder):
    site = site_of(folder)
    for action in ("read_file", "delete_file"):
        planner.save_plan(plan_of(5000, action), os.path.join(folder, "plan.json"))
        cost, page = min(timed(lambda: ask(site.page, plan="plan.json")) for _ in range(3))
        print(f"The page of 5,000 steps of {action}: {cost:.0f} ms, {len(page) / 1000:.0f} kB")


if __name__ == "__main__":
    for measure in (watch_a_run, refresh_an_inbox, show_a_large_plan):
        with tempfile.TemporaryDirectory() as temp:
            measure(os.path.realpath(temp))
