"""Short ways to ask the risk check a question."""

from task_planner import TaskPlanner


def step(action, parameters=None, **fields):
    return {"description": action, "action": action, "parameters": parameters or {}, **fields}


def assess(*steps, planner=None, **options):
    planner = planner or TaskPlanner(**options)
    return planner.assess_plan(planner.create_plan("A plan", "", list(steps)))


def call(action, parameters=None, **options):
    return TaskPlanner(**options).assess_call(action, parameters or {})


def effect(action, parameters=None, **options):
    return call(action, parameters, **options).effects["step1"]


def alarms(report):
    """Return the codes of the warnings and errors."""
    return [finding.code for finding in report.findings if finding.severity != "note"]


def only(report, code):
    (finding,) = [finding for finding in report.findings if finding.code == code]
    return finding
