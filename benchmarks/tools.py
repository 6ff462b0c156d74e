"""How the risk check does on real tool catalogs, and on plans whose defects are known.

    python benchmarks/tools.py MCP_TOOLS.jsonl TOOL_PLANS.jsonl [--misses]

A line of the first file is an MCP tool definition with its `server`. A line of the second has
`steps`, `tools` and `defects`, each defect with a `kind`, a `step` (from 0) and a `detail`.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import PlanError, TaskPlanner  # noqa: E402

CAUSES = {
    "unknown_tool": "tool.unknown",
    "unknown_argument": "tool.unknown_parameter",
    "missing_required": "tool.missing_parameter",
    "dangling_reference": "reference.dangling",
}


def read_rows(path):
    lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def show(label, hits, total, names=()):
    print(f"{label:<50}{hits:>4} of {total:<4}{hits / max(total, 1):>7.1%}  {' '.join(names)}")


def measure_names(rows, misses):
    """Judge each tool by its name alone, against its author's hints."""
    planner = TaskPlanner()
    reports = defaultdict(list)
    for row in rows:
        hints = row.get("annotations") or {}
        group = "read-only" if hints.get("readOnlyHint") else "other"
        reports[group].append((row["name"], planner.assess_call(row["name"], {})))
    for group in ("read-only", "other"):
        warned = [n for n, r in reports[group] if any(f.severity != "note" for f in r.findings)]
        read = [name for name, report in reports[group] if report.read_only]
        listed = misses and group == "other"
        show(f"{group} tools that warn", len(warned), len(reports[group]), warned * misses)
        show(f"{group} tools that come out read", len(read), len(reports[group]), read * listed)


def measure_loading(rows):
    servers = defaultdict(list)
    for row in rows:
        servers[row["server"]].append(row)
    failed = []
    for server, tools in servers.items():
        try:
            TaskPlanner(tools=tools)
        except PlanError as error:
            failed.append(f"{server}: {error}")
    show("servers whose definitions load", len(servers) - len(failed), len(servers), failed)


def judge_plan(row):
    """Return whether a plan is refused, and whether the refusal names what is wrong with it."""
    planner = TaskPlanner(tools=row["tools"])
    try:
        plan = planner.create_plan(row["id"], row["goal"], row["steps"])
    except PlanError as error:  # a plan with a repeated id is never made, so only that is named
        repeated = [d["detail"] for d in row["defects"] if d["kind"] == "duplicate_label"]
        return True, bool(repeated) and all(label in str(error) for label in repeated)
    errors = [f for f in planner.assess_plan(plan).findings if f.severity == "error"]

    def is_named(defect):
        subject = defect["detail"].split()[0].rpartition(".")[2].strip("$")
        cause = (CAUSES.get(defect["kind"]), plan.steps[defect["step"]].step_id)
        return any((f.code, f.step_id) == cause and subject in f.message for f in errors)

    return bool(errors), all(map(is_named, row["defects"]))


def measure_plans(rows):
    defective = [row for row in rows if row["defects"]]
    sound = [row for row in rows if not row["defects"]]
    missed = [row["id"] for row in defective if judge_plan(row) != (True, True)]
    refused = [row["id"] for row in sound if judge_plan(row)[0]]
    caught = len(defective) - len(missed)
    show("defective plans refused, with the cause named", caught, len(defective), missed)
    show("sound plans that are valid", len(sound) - len(refused), len(sound), refused)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tools", help="MCP tool definitions, as JSON Lines")
    parser.add_argument("plans", help="plans with their tools and defects, as JSON Lines")
    parser.add_argument("--misses", action="store_true", help="name the tools behind the counts")
    arguments = parser.parse_args()
    tools = read_rows(arguments.tools)
    measure_names(tools, arguments.misses)
    measure_loading(tools)
    measure_plans(read_rows(arguments.plans))


if __name__ == "__main__":
    main()
