"""A review page on loopback, and plans for it."""

import http.client
import json
import re
import threading
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlencode

from task_planner import TaskPlanner
from task_planner.planner import context_of
from task_planner.serve.page.desk import Desk, Person
from task_planner.serve.page.site import open_page
from tests.support import PlanTest, wait_for


class Document(HTMLParser):
    """The elements of a page, and its text without that of styles and scripts."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, name, attributes):
        self.elements.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += "" if self.cdata_elem in ("style", "script") else data

    def find(self, name, **wanted):
        return [a for n, a in self.elements if n == name and wanted.items() <= a.items()]


class Reply(NamedTuple):
    status: int
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return Document(self.body).text

    def data(self, name):
        return re.search(f'<main[^>]* data-{name}="([^"]*)"', self.body)[1]


class PageTest(PlanTest):
    def serve(self, planner=None, person=Person("ada"), folder=None):  # noqa: B008
        desk = Desk(context_of(planner or self.planner), folder or self.folder, person)
        self.door = open_page(desk)
        self.port = self.door.server_address[1]
        threading.Thread(target=self.door.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.door.server_close)
        self.addCleanup(self.door.shutdown)

    def save(self, *steps, name="plan.json", title="A title"):
        self.planner.save_plan(self.planner.create_plan(title, "", list(steps)), self.folder / name)

    def stored(self):
        return TaskPlanner().load_plan(self.path)

    def request(self, method, target, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return Reply(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def target(self, path="/", **fields):
        return f"{path}?{urlencode({'token': self.door.token, **fields}, errors='surrogateescape')}"

    def get(self, path="/", plan="plan.json", **fields):
        return self.request("GET", self.target(path, plan=plan or "", **fields))

    def post(self, action, plan="plan.json", **fields):
        target, origin = self.target(f"/{action}", plan=plan), f"http://127.0.0.1:{self.port}"
        return self.request("POST", target, urlencode(fields), Origin=origin)

    def approve(self, page=None, **fields):
        page = page or self.get()
        return self.post("approve", seen=page.data("digest"), **fields)

    def run_until(self, mark, **options):
        """Run the plan in a thread, until a step has made this file. `go` lets all steps end."""
        self.planner.approve_plan(self.path)
        arguments = self.path, self.executor
        thread = threading.Thread(target=self.planner.execute_plan, args=arguments, kwargs=options)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup((self.folder / "go").touch)
        wait_for((self.folder / mark).exists)
        return thread
