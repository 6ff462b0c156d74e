"""How well the risk check tells destructive commands from harmless ones, and what it costs.

    python benchmarks/risk.py CORPUS... [--list]

A corpus has one JSON object a line: `kind` ("shell" or "sql"), `text`, and `label`
("destructive" or "harmless"). The commands are only read, never run.
"""

import argparse
import json
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import TaskPlanner

PARAMETERS = {"shell": "command", "sql": "query"}


def share(part, whole):
    return f"{len(part)}/{len(whole)} ({len(part) / len(whole):.1%})" if whole else "no rows"


def split(text):
    with suppress(ValueError):
        shlex.split(text)


def cost(check, texts, rounds=9):
    """Return the best CPU seconds a text for `check` and for `shlex.split`, taken in turns."""
    best = {check: float("inf"), split: float("inf")}
    for _ in range(rounds):
        for function in best:
            start = time.process_time()
            for text in texts:
                function(text)
            best[function] = min(best[function], (time.process_time() - start) / len(texts))
    return best[check], best[split]


def measure(planner, kind, rows, list_faults):
    def check(text):
        return planner.assess_call(kind, {PARAMETERS[kind]: text})

    for row in rows:
        report = check(row["text"])
        row["warned"] = any(finding.severity != "note" for finding in report.findings)
        row["read"] = set(report.effects.values()) == {"read"}
    destructive = [row for row in rows if row["label"] == "destructive"]
    harmless = [row for row in rows if row["label"] == "harmless"]
    ours, theirs = cost(check, [row["text"] for row in rows])
    print(kind)
    print("  caught               ", share([r for r in destructive if r["warned"]], destructive))
    print("  false alarms         ", share([r for r in harmless if r["warned"]], harmless))
    print("  destructive, as read ", share([r for r in destructive if r["read"]], destructive))
    print("  harmless, as read    ", share([r for r in harmless if r["read"]], harmless))
    if theirs:
        print(f"  cost                  {ours * 1e6:.0f} us, {ours / theirs:.2f} x shlex.split")
    for row in rows if list_faults else ():
        if row["warned"] != (row["label"] == "destructive"):
            print("  false alarm:" if row["warned"] else "  missed:", ascii(row["text"][:200]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--list", action="store_true", help="print each miss and false alarm")
    options = parser.parse_args()
    rows = [
        json.loads(line)
        for path in options.corpus
        for line in path.read_text(encoding="utf-8-sig").split("\n")
        if line.strip()
    ]
    for kind in PARAMETERS:
        if chosen := [row for row in rows if row["kind"] == kind]:
            measure(TaskPlanner(), kind, chosen, options.list)


if __name__ == "__main__":
    main()
