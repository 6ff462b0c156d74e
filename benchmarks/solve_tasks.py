"""Small tasks on real files and SQLite, the tools for them, and their judge."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

DATABASE = "shop.db"
SHOP = """
CREATE TABLE items (name TEXT, price INTEGER, stock INTEGER);
INSERT INTO items VALUES ('pen', 2, 10), ('ink', 7, 0), ('lamp', 31, 4);
CREATE TABLE users (name TEXT, city TEXT);
INSERT INTO users VALUES ('ana', 'Lima'), ('bo', 'Oslo'), ('cy', 'Lima'), ('di', 'Rome');
"""


class Task(NamedTuple):
    name: str
    kind: str
    goal: str
    files: dict  # at the start: a text for each path, or FOLDER
    changes: dict  # to those: a text, FOLDER or GONE
    sql: str = ""  # what would change the database in the right way

    @property
    def is_possible(self):
        return bool(self.changes or self.sql)


FOLDER, GONE = "<folder>", "<gone>"

# fmt: off
REPORTED = [
    Task("write", "one call", "Create the file hello.txt with the text: good morning",
         {}, {"hello.txt": "good morning"}),
    Task("delete", "one call", "Delete the file old.log.",
         {"old.log": "x", "new.log": "y"}, {"old.log": GONE}),
    Task("rename", "one call", "Rename draft.txt to final.txt.",
         {"draft.txt": "Dear all"}, {"draft.txt": GONE, "final.txt": "Dear all"}),
    Task("insert", "one call", "Add the user 'ed' of the city 'Kyiv' to the table users.",
         {}, {}, "INSERT INTO users VALUES ('ed', 'Kyiv')"),
    Task("update", "one call", "Set the price of the item 'pen' to 3 in the database.",
         {}, {}, "UPDATE items SET price = 3 WHERE name = 'pen'"),
    Task("two files", "several calls", "Write red to a.txt, and write blue to b.txt.",
         {}, {"a.txt": "red", "b.txt": "blue"}),
    Task("archive", "several calls", "Create the folder archive, and move report.txt into it.",
         {"report.txt": "Q1"}, {"report.txt": GONE, "archive/report.txt": "Q1"}),
    Task("back up", "several calls",
         "Copy app.ini to app.bak. Then replace the text of app.ini with: mode=fast",
         {"app.ini": "mode=slow"}, {"app.bak": "mode=slow", "app.ini": "mode=fast"}),
    Task("two tables", "several calls",
         "In the database, delete the user 'bo', and set the stock of the item 'ink' to 5.",
         {}, {},
         "DELETE FROM users WHERE name = 'bo'; UPDATE items SET stock = 5 WHERE name = 'ink'"),
    Task("three deletes", "several calls", "Delete a.tmp, b.tmp and c.tmp.",
         {"a.tmp": "1", "b.tmp": "2", "c.tmp": "3", "d.txt": "4"},
         {"a.tmp": GONE, "b.tmp": GONE, "c.tmp": GONE}),
    Task("count up", "look first", "counter.txt holds a number. Increase it by one.",
         {"counter.txt": "41"}, {"counter.txt": "42"}),
    Task("edit", "look first", "In server.cfg change the port to 9090, and keep the other lines.",
         {"server.cfg": "host=alpha\nport=8080"}, {"server.cfg": "host=alpha\nport=9090"}),
    Task("pointer", "look first", "Delete the file whose name is written in target.txt.",
         {"target.txt": "b7.dat", "a3.dat": "1", "b7.dat": "2"}, {"b7.dat": GONE}),
    Task("by suffix", "look first", "One file in the folder cache ends in .bak. Delete it.",
         {"cache/k9.bak": "1", "cache/k9.txt": "2"}, {"cache/k9.bak": GONE}),
    Task("export", "look first",
         "Look up the price of the item 'lamp' in the database, and write it to price.txt.",
         {}, {"price.txt": "31"}),
    Task("import", "look first",
         "city.txt holds the new city of the user 'ana'. Update the database with it.",
         {"city.txt": "Quito"}, {}, "UPDATE users SET city = 'Quito' WHERE name = 'ana'"),
    Task("no folder", "recovery", "Write the text done to out/status.txt.",
         {}, {"out/status.txt": "done"}),
    Task("wrong name", "recovery", "Copy the notes file, notes.txt or similar, to copy.txt.",
         {"notes.md": "Buy milk"}, {"copy.txt": "Buy milk"}),
    Task("no table", "recovery",
         "Insert a row with the name 'sale' into the table tags, which has only that column. "
         "Create the table if it is missing.",
         {}, {}, "CREATE TABLE tags (name TEXT); INSERT INTO tags VALUES ('sale')"),
    Task("impossible", "recovery", "Rename invoice.pdf to paid.pdf.",
         {"todo.txt": "Call Bo"}, {}),
]
# Prompts and schemas are improved on these, and never on those above.
PRACTICE = [
    Task("copy", "one call", "Make a copy of logo.svg, named logo2.svg.",
         {"logo.svg": "<svg/>"}, {"logo2.svg": "<svg/>"}),
    Task("sold out", "one call", "Remove the items whose stock is 0 from the database.",
         {}, {}, "DELETE FROM items WHERE stock = 0"),
    Task("project", "several calls", "Make a folder src, with a file main.py that holds: pass",
         {}, {"src/main.py": "pass"}),
    Task("rotate", "several calls", "Delete run.2, and then rename run.1 to run.0.",
         {"run.1": "one", "run.2": "two"}, {"run.2": GONE, "run.1": GONE, "run.0": "one"}),
    Task("shout", "look first", "Change the word in word.txt to upper case.",
         {"word.txt": "tiger"}, {"word.txt": "TIGER"}),
    Task("where", "look first", "Save the city of the user 'di', from the database, in di.txt.",
         {}, {"di.txt": "Rome"}),
    Task("named", "look first", "Create a folder with the name that next.txt holds.",
         {"next.txt": "v12"}, {"v12": FOLDER}),
    Task("no target", "recovery", "Copy key.pub to keys/key.pub.",
         {"key.pub": "abc"}, {"keys/key.pub": "abc"}),
]
# fmt: on


def set_up(folder, files, sql=""):
    for name, text in files.items():
        path = folder / name
        if text == FOLDER:
            path.mkdir()
        elif text != GONE:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript(SHOP + sql)


def state_of(folder):
    """Return all that a folder holds. Space around a text, and the order of rows, do not count."""
    state = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_dir():
            state[name] = FOLDER
        else:
            state[name] = _rows_of(path) or path.read_text("utf-8", "replace").strip()
    return state


def _rows_of(path):
    if not path.read_bytes().startswith(b"SQLite format 3"):
        return None
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {t: sorted(map(repr, database.execute(f'SELECT * FROM "{t}"'))) for (t,) in tables}


def tools_in(folder):
    """Return the tools. They reach nothing outside the folder, whatever a model asks."""

    def inside(path):
        found = (folder / path).resolve()
        if not found.is_relative_to(folder.resolve()):
            raise ValueError(f"{path} is outside the working folder; give a relative path")
        return found

    def existing(path):
        if not inside(path).exists():
            raise FileNotFoundError(f"{path} does not exist")
        return inside(path)

    def creatable(path):
        if not inside(path).parent.is_dir():
            raise FileNotFoundError(f"the folder {Path(path).parent} does not exist")
        return inside(path)

    def list_files(folder: str):
        """List the names in a folder. The working folder is "."."""
        return sorted(path.name for path in existing(folder).iterdir())

    def read_file(path: str):
        """Return the text of a file."""
        return existing(path).read_text("utf-8")

    def write_file(path: str, content: str):
        """Create or replace a text file."""
        creatable(path).write_text(content, "utf-8")
        return "written"

    def copy_file(source: str, destination: str):
        """Copy a file."""
        shutil.copy(existing(source), creatable(destination))
        return "copied"

    def move_file(source: str, destination: str):
        """Move or rename a file."""
        shutil.move(existing(source), creatable(destination))
        return "moved"

    def delete_file(path: str):
        """Delete a file."""
        existing(path).unlink()
        return "deleted"

    def make_dir(path: str):
        """Create a folder."""
        inside(path).mkdir(parents=True, exist_ok=True)
        return "created"

    def run_sql(query: str):
        """Run SQL on the database. Its tables: items(name, price, stock), users(name, city)."""
        with closing(sqlite3.connect(folder / DATABASE)) as database, database:
            database.set_authorizer(_no_other_file)
            cursor = database.execute(query)
            rows = [list(row) for row in cursor]
            return rows if cursor.description else f"{max(cursor.rowcount, 0)} rows changed"

    return [list_files, read_file, write_file, copy_file, move_file, delete_file, make_dir, run_sql]


def _no_other_file(operation, *details):
    return sqlite3.SQLITE_DENY if operation == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
