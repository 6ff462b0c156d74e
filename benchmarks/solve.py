"""Give small tasks to a model, through `solve` and through a plain tool-calling loop.

    python benchmarks/solve.py --model NAME --base-url URL [--results FILE]

Each task runs in a fresh temp folder, and is judged by all that it leaves there. The agents have
the same model, tools and number of replies, and reply under a schema. None is given a check.
With --results each run is added to that file as it ends, and a second call goes on from there.
"""

import argparse
import inspect
import json
import logging
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1])]

from benchmarks.solve_tasks import PRACTICE, REPORTED, set_up, state_of, tools_in  # noqa: E402
from task_planner import TaskPlanner  # noqa: E402
from task_planner.agent import AnthropicModel, ModelError, OpenAIModel, solve  # noqa: E402

MOST_REPLIES = 8
CLIENTS = {"openai": OpenAIModel, "anthropic": AnthropicModel}

LOOP = """You reach the user's goal by calling tools, one at a time. Reply with one JSON object:
{"tool": "<name>", "arguments": {...}} calls a tool, and you are then shown its result.
{"answer": "..."} ends your work, once the goal is reached.
{"cannot": "..."} ends it if the goal cannot be reached.
"""
# The case that `solve` shows its model.
EXAMPLE = """An example, with other tools:
The goal: Double the speed of fan 3, and start it.
{"tool": "get_speed", "arguments": {"fan": 3}}
Result: 40
{"tool": "set_speed", "arguments": {"fan": 3, "speed": 80}}
Result: "set"
{"tool": "start", "arguments": {"fan": 3}}
Result: "started"
{"answer": "It runs at 80."}
"""


def plain_loop(goal, tools, model, example=""):
    """Call, observe, and go on. Return whether the model said that it reached the goal."""
    by_name = {tool.__name__: tool for tool in tools}
    listed = [f"{name}{inspect.signature(tool)}: {tool.__doc__}" for name, tool in by_name.items()]
    messages = [
        {"role": "system", "content": "\n".join([LOOP + example, "The tools:", *listed])},
        {"role": "user", "content": f"The goal: {goal}"},
    ]
    while True:
        try:
            text = model(messages, loop_schema(by_name))
        except ModelError:
            return False
        try:
            reply = json.loads(text)
            if "tool" not in reply:
                return "answer" in reply
            seen = f"Result: {json.dumps(by_name[reply['tool']](**reply['arguments']))}"
        except Exception as error:
            seen = f"Error: {error}"
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": seen}]


def loop_schema(by_name):
    def closed(**fields):
        form = {"type": "object", "properties": fields, "required": list(fields)}
        return form | {"additionalProperties": False}

    text = {"type": "string"}
    calls = [
        closed(
            tool={"enum": [name]},
            arguments=closed(**dict.fromkeys(inspect.signature(tool).parameters, text)),
        )
        for name, tool in by_name.items()
    ]
    return {"anyOf": [*calls, closed(answer=text), closed(cannot=text)]}


def with_solve(goal, tools, model):
    planner = TaskPlanner(tools=tools, backoff=0)
    return solve(planner, goal, model, approver=lambda plan, report: True).success


AGENTS = {
    "loop": plain_loop,
    "loop+example": partial(plain_loop, example=EXAMPLE),
    "solve": with_solve,
}


class OutOfReplies(BaseException):
    """It ends a task from outside, so neither agent may take it for the model's error."""


def attempt(agent, task, client):
    """Run one task, and return its record."""
    replies, outages = [], []

    def model(messages, schema=None):
        if len(replies) == MOST_REPLIES:
            raise OutOfReplies
        replies.append(None)
        try:
            replies[-1] = client(messages, schema)
        except ModelError as error:
            if error.code in ("connection", "server") and error.status != 400:
                outages.append(error)
            raise
        return replies[-1]

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        folder, wanted = Path(one), Path(other)
        set_up(folder, task.files)
        set_up(wanted, task.files | task.changes, task.sql)
        try:
            claimed = AGENTS[agent](task.goal, tools_in(folder), model)
        except OutOfReplies:
            claimed = False
        right = state_of(folder) == state_of(wanted)
    if outages:  # which says nothing about the agent
        raise SystemExit(f"{task.name}: {outages[0]}")
    return {
        "agent": agent,
        "task": task.name,
        "kind": task.kind,
        "solved": right and (task.is_possible or not claimed),
        "claimed": claimed,
        "input_tokens": client.usage.input_tokens,
        "output_tokens": client.usage.output_tokens,
        "seconds": round(time.monotonic() - start),
        "replies": replies,
    }


def verdict(record):
    if record["solved"]:
        return "solved"
    return "WRONG, called a success" if record["claimed"] else "failed, and said so"


def totals(records):
    def total(field):
        return sum(record[field] for record in records)

    wrong = sum(record["claimed"] and not record["solved"] for record in records)
    replies = sum(len(record["replies"]) for record in records)
    return (
        f"{total('solved')} of {len(records)} solved, {wrong} wrong and called a success; "
        f"{replies} replies, {total('input_tokens'):,} tokens in, {total('output_tokens'):,} out"
    )


def connect(options):
    """Return a client for one task, so that it counts only that task's tokens."""
    fields = {"max_tokens": options.max_tokens, "temperature": options.temperature}
    return CLIENTS[options.api](options.model, base_url=options.base_url, timeout=3600, **fields)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", required=True, help="the model's server")
    parser.add_argument("--api", choices=CLIENTS, default="openai")
    parser.add_argument("--agent", choices=AGENTS, action="append", help="run only this one")
    parser.add_argument("--practice", action="store_true", help="use the tasks meant for tuning")
    parser.add_argument("--task", action="append", help="run only the task of this name")
    parser.add_argument("--results", type=Path, help="a JSON Lines file to add to and resume from")
    parser.add_argument("--max-tokens", type=int, default=200, help="in one reply")
    parser.add_argument("--temperature", type=float, help="the server's own by default")
    parser.add_argument("--jobs", type=int, default=1, help="tasks at once")
    options = parser.parse_args()
    logging.getLogger("task_planner").addHandler(logging.NullHandler())
    tasks = PRACTICE if options.practice else REPORTED
    tasks = [task for task in tasks if not options.task or task.name in options.task]
    agents = options.agent or list(AGENTS)
    kept = options.results and options.results.exists()
    lines = options.results.read_text("utf-8").splitlines() if kept else []
    done = {(record["agent"], record["task"]): record for record in map(json.loads, lines)}
    runs = [(agent, task) for agent in agents for task in tasks]
    with ThreadPoolExecutor(options.jobs) as pool:
        todo = [(agent, task) for agent, task in runs if (agent, task.name) not in done]
        for future in as_completed(pool.submit(attempt, *run, connect(options)) for run in todo):
            if future.exception():
                pool.shutdown(wait=False, cancel_futures=True)
            record = future.result()
            done[record["agent"], record["task"]] = record
            if options.results:
                with options.results.open("a", encoding="utf-8") as file:
                    print(json.dumps(record), file=file)
    for agent, task in runs:
        print(f"{agent:12} {task.kind:14} {task.name:14} {verdict(done[agent, task.name])}")
    for agent in agents:
        print(f"{agent}: {totals([done[agent, task.name] for task in tasks])}")


if __name__ == "__main__":
    main()
