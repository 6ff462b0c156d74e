"""A tour of task_planner: `python examples.py`. It works in a temp folder, with no network.

`python examples.py FOLDER` only makes the small project that the README works on, with its plan.
"""

import argparse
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
from task_planner.cli import shell_executor
from task_planner.workspace import Workspace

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


MIGRATION = """import sqlite3

sqlite3.connect("app.db").executescript('''
    DELETE FROM users WHERE rowid > 40;
    CREATE UNIQUE INDEX one_a_city ON users (city);  -- fails: all live in Oslo
''')
"""


def make_project(folder: Path):
    """Make a project, and in it a plan for which nobody has written an undo."""
    folder.mkdir(parents=True)
    files = {f"src/{n:03}.py": "from old_name import run\n" for n in range(300)}
    files |= {f"logs/{n:03}.log": "all is well\n" * 1200 for n in range(214)}
    files |= {".env": "DEBUG=1\nREGION=north\n", "migrate.py": MIGRATION}
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    insert_users(str(folder / "app.db"), [("somebody", "Oslo")] * 100)
    commands = {
        "Rename a module": "sed -i s/old_name/new_name/ src/*.py",
        "Delete the logs": "rm -r logs",
        "Turn debugging off": "echo DEBUG=0 > .env",
        "Migrate the database": "python3 migrate.py",
    }
    steps = [step(text, "shell", command=command) for text, command in commands.items()]
    steps[-1]["undo"] = "workspace"  # the plan's word that this program changes only files here
    TaskPlanner().save_plan(TaskPlanner().create_plan("Tidy up", "", steps), folder / "plan.json")


def undo_with_no_undo_written():
    """See what a plan would touch, run it until it fails, and take it all back"""
    if not shutil.which("sh"):
        print("This part needs a POSIX shell.")
        return
    make_project(project := Path("project"))
    plan, keeper = project / "plan.json", TaskPlanner(workspace=Workspace(project, store="store"))

    def state():
        users = len(run_sql(str(project / "app.db"), "SELECT * FROM users"))
        logs, env = len([*project.glob("logs/*")]), (project / ".env").read_text().split()
        return f"{logs} logs, {users} users, {env}, {(project / 'src/000.py').read_text().strip()}"

    print(keeper.render_plan(plan))
    keeper.approve_plan(plan, approved_by="admin")
    print("The run ends:", keeper.execute_plan(plan, shell_executor).code)
    print(f"{len(keeper.get_changes(plan))} files changed:", state())
    print("The rollback ends:", keeper.rollback_plan(plan).code)
    print("Now:", state())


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
    tour = [undo_with_no_undo_written, review_approve_and_run, check_single_calls]
    tour += [roll_back_a_migration, survive_a_kill, replan_with_a_model]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            for number, part in enumerate(tour, 1):
                print(f"\n== {number}. {part.__doc__}\n")
                part()
        finally:
            os.chdir(start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    if (folder := parser.parse_args().folder) is None:
        main()
    elif folder.exists():
        parser.error(f"{folder} exists; delete it, or name another folder")
    else:
        make_project(folder)
