"""A tour of task_planner: `python examples.py`. It works in a temp folder, with no network."""

import csv
import logging
import multiprocessing
import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from task_planner import TaskPlanner
from task_planner.agent import ScriptedModel, solve

logging.getLogger("task_planner").setLevel(logging.ERROR)  # the tour prints each reason itself


# The agent's tools are plain functions.


def read_csv(path: str):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def insert_users(database: str, rows: list):
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS users (name TEXT, city TEXT)")
        return db.executemany("INSERT INTO users VALUES (?, ?)", rows).rowcount


def run_sql(database: str, sql: str):
    with closing(sqlite3.connect(database)) as db, db:
        return db.execute(sql).fetchall()


def copy_file(source: str, destination: str):
    return shutil.copy(source, destination)


def delete_file(path: str):
    os.remove(path)


def charge(order: str, seconds: float = 0):
    with open("ledger.txt", "a", encoding="utf-8") as ledger:
        ledger.write(order + "\n")
    time.sleep(seconds)


planner = TaskPlanner(tools=[read_csv, insert_users, run_sql, copy_file, delete_file, charge])


def step(description, action, undo=None, **parameters):
    return {"description": description, "action": action, "parameters": parameters, "undo": undo}


def review_approve_and_run():
    """Review a plan, approve it, run it and save it"""
    Path("users.csv").write_text("first,Oslo\nsecond,Lima\nthird,Oslo\n", encoding="utf-8")
    plan = planner.create_plan(
        "Import users",
        "Move the users from a CSV file into the database",
        [
            step("Read the file", "read_csv", path="users.csv"),
            step("Insert its rows", "insert_users", database="app.db", rows="${step1.result}"),
            step("Remove the file", "delete_file", path="users.csv"),
        ],
    )
    print(planner.render_plan(plan))
    print("Before approval:", planner.execute_plan(plan).reason)
    print(
        "Dry run:", [row["result"]["action"] for row in planner.execute_plan(plan, dry_run=True)[1]]
    )
    planner.approve_plan(plan, approved_by="admin")
    success, results = planner.execute_plan(plan)
    print(f"After approval: success is {success}, {results[1]['result']} rows inserted")
    planner.save_plan(plan, "import.json")
    print("Saved, loaded and intact:", planner.load_plan("import.json").verify_integrity())


def check_single_calls():
    """Check what a command would do, without running it"""
    for command in ("git log -3", "echo 'rm -rf /'", "git checkout src/", "sudo rm -rf /", "./go"):
        report = TaskPlanner().assess_call("shell", {"command": command})
        told = [f"{f.severity}: {f.message}" for f in report.findings if f.severity != "note"]
        print(f"{command:19} {report.effects['step1']:8}", *told[:1])


def roll_back_a_migration():
    """Back up, migrate, fail half-way and roll back"""
    back = {"source": "${step1.result}", "destination": "app.db"}
    restore = {"action": "copy_file", "parameters": back, "on_failure": True}
    statements = [
        "UPDATE users SET city = upper(city) WHERE city <> ''",
        "CREATE UNIQUE INDEX one_a_city ON users (city)",  # two users live in Oslo
    ]
    steps = [step("Back up", "copy_file", "keep", source="app.db", destination="backup.db")]
    steps += [step("Migrate", "run_sql", restore, database="app.db", sql=s) for s in statements]
    plan = planner.create_plan("Migrate users", "", steps)
    planner.approve_plan(plan, approved_by="admin")
    outcome = planner.execute_plan(plan, rollback_on_error=True)
    print(f"{outcome.code}: {outcome.reason}")
    print("Rows now:", run_sql("app.db", "SELECT * FROM users"))


def write_orders():
    steps = [step("Charge", "charge", order=order) for order in "ABC"]
    steps[1]["parameters"]["seconds"] = 60
    planner.save_plan(planner.create_plan("Charge three orders", "", steps), "orders.json")


def approve_orders():
    planner.approve_plan("orders.json", approved_by="admin")


def run_orders():
    print("A run ends:", planner.execute_plan("orders.json").reason, flush=True)


def survive_a_kill():
    """One process writes a plan, a second approves it, a third is killed, a fourth resumes"""
    ledger = Path("ledger.txt")
    ledger.touch()

    def start(job):
        process = multiprocessing.get_context("spawn").Process(target=job)
        process.start()
        return process

    start(write_orders).join()
    start(approve_orders).join()
    runner = start(run_orders)
    while "B" not in ledger.read_text() and runner.is_alive():
        time.sleep(0.01)
    runner.kill()
    runner.join()
    print("After the kill:", [str(step.status) for step in planner.load_plan("orders.json").steps])
    print("Resuming blindly:", planner.execute_plan("orders.json").reason, flush=True)
    planner.resolve_step("orders.json", "step2", done="B" in ledger.read_text())
    start(run_orders).join()
    print("Charged:", ledger.read_text().split())


def replan_with_a_model():
    """A scripted model drafts a plan, sees it fail, and tries another way"""

    def approver(plan, report):
        print(f"Approving revision {plan.revision}:", [step.parameters for step in plan.steps])
        return report.read_only

    def count(table):
        parameters = {"database": "app.db", "sql": f"SELECT count(*) FROM {table}"}
        return {"steps": [{"action": "run_sql", "parameters": parameters}]}

    def report_failure(event):
        if event["type"] == "step_failed":
            print("It failed:", event["error"])

    model = ScriptedModel([count("people"), count("users"), "There are 3 users."])
    reader = TaskPlanner(tools=[run_sql], backoff=0, on_event=report_failure)
    solution = solve(reader, "How many users are there?", model, approver=approver)
    print(f"The query gave {solution.plan.steps[0].result}. The answer: {solution.answer}")


def main():
    start = os.getcwd()
    tour = [review_approve_and_run, check_single_calls, roll_back_a_migration]
    tour += [survive_a_kill, replan_with_a_model]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            for number, part in enumerate(tour, 1):
                print(f"\n== {number}. {part.__doc__}\n")
                part()
        finally:
            os.chdir(start)


if __name__ == "__main__":
    main()
