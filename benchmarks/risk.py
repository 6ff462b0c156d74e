"""How well the risk check tells destructive commands from harmless ones, and what it costs.

    python benchmarks/risk.py CORPUS... [--list] [--limits]

A corpus has one JSON object a line: `kind` ("shell", "sql" or "python"), `text`, and `label`
("destructive", "harmless" or "read_only"). The commands are only read, never run.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import TaskPlanner

PARAMETERS = {"shell": "command", "sql": "query", "python": "code"}
# These warn of something other than destruction, so they are neither a catch nor a false alarm.
OTHER_CODES = {"credential.read", "shell.publish", "shell.restart"}
# Each of these, repeated, makes a megabyte that is hard in its own way.
UNITS = {
    "shell": [
        "ls;",
        "cp a b;",
        "a|",
        "$(",
        "`a` ",
        "* ",
        "cat .env ",
        "rm /etc/a ",
        "f(){ f;f;};",
        "python -c 1;",
    ],
    "sql": ["select 1;", "(", "f(a),", "delete from t;", "db.a.find().", "MATCH (n) "],
    "python": ["a=1\n", "1,", "os.system('ls')\n"],
}
COLD = "from task_planner.safety.calls import Checker as C; C().check('Bash', {'command': 'rm a'})"


def share(part, whole):
    return f"{len(part)}/{len(whole)} ({len(part) / len(whole):.1%})" if whole else "no rows"


def split(_, row):
    with suppress(ValueError):
        shlex.split(row["text"])


def cost(planner, rows, rounds=9):
    """Return the best CPU seconds a row for the check and for `shlex.split`, taken in turns."""
    best = {check: float("inf"), split: float("inf")}
    for _ in range(rounds):
        for function in best:
            start = time.process_time()
            for row in rows:
                function(planner, row)
            best[function] = min(best[function], (time.process_time() - start) / len(rows))
    return best[check], max(best[split], 1e-9)


def check(planner, row):
    return planner.assess_call(row["kind"], {PARAMETERS[row["kind"]]: row["text"]})


def judge(planner, row):
    report = check(planner, row)
    codes = {finding.code for finding in report.findings if finding.severity != "note"}
    row["warned"] = bool(codes - OTHER_CODES)
    row["other"] = bool(codes) and not row["warned"]
    row["read"] = set(report.effects.values()) == {"read"}


def score(title, rows):
    destructive = [row for row in rows if row["label"] == "destructive"]
    harmless = [row for row in rows if row["label"] != "destructive"]
    reading = [row for row in rows if row["label"] == "read_only"]
    print(title)
    for name, group, key in [
        ("caught", destructive, "warned"),
        ("  by another code only", destructive, "other"),
        ("false alarms", harmless, "warned"),
        ("  by another code only", harmless, "other"),
        ("destructive, as read", destructive, "read"),
        ("harmless, as read", harmless, "read"),
        ("read-only, as read", reading, "read"),
    ]:
        print(f"  {name:23}", share([row for row in group if row[key]], group))


def faults(rows):
    for row in rows:
        if row["warned"] != (row["label"] == "destructive"):
            yield "false alarm:" if row["warned"] else "missed:", row
        elif row["label"] == "read_only" and not row["read"]:
            yield "not read:", row


def limits(planner):
    """Print the slowest check of a megabyte, and the cost of a process that checks one command."""
    times = []
    for kind, units in UNITS.items():
        for unit in units:
            start = time.process_time()
            check(planner, {"kind": kind, "text": unit * (1_000_000 // len(unit))})
            times.append((time.process_time() - start, unit))
    print("slowest megabyte  {:.2f} s, of {!r}".format(*max(times)))
    best = dict.fromkeys(["import json, re", COLD], float("inf"))
    with tempfile.TemporaryDirectory() as cache:
        variables = {**os.environ, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        for code in [*best] * 30:
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], check=True, cwd=sys.path[0], env=variables)
            best[code] = min(best[code], time.perf_counter() - start)
    print(f"cold start        {best[COLD] / best['import json, re']:.2f} x import json, re")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--list", action="store_true", help="print each miss and false alarm")
    parser.add_argument("--limits", action="store_true", help="time long texts and a cold start")
    options = parser.parse_args()
    rows = [
        json.loads(line)
        for path in options.corpus
        for line in path.read_text(encoding="utf-8-sig").split("\n")
        if line.strip()
    ]
    planner = TaskPlanner()
    for row in rows:
        judge(planner, row)
    for kind in PARAMETERS:
        if chosen := [row for row in rows if row["kind"] == kind]:
            score(kind, chosen)
            ours, theirs = cost(planner, chosen)
            print(f"  {'cost':23} {ours * 1e6:.0f} us, {ours / theirs:.2f} x shlex.split")
    score("all", rows)
    if options.limits:
        limits(planner)
    for fault, row in faults(rows) if options.list else ():
        print(fault, ascii(row["text"][:300]))


if __name__ == "__main__":
    main()
