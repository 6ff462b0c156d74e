import os
import shutil

from tests.cli.support import shell
from tests.serve.mcp.support import META, ServerTest
from tests.support import ROOT, step
from tests.systems import SH, needs, needs_links

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def codes(answer):
    return [finding["code"] for finding in answer["findings"]]


def undone_by(command):
    return {"undo": {"action": "shell", "parameters": {"command": command}}}


class Plans(ServerTest):
    @needs(SH)
    def test_from_a_proposal_to_its_rollback_without_the_agent_wing(self):
        left_out = shutil.ignore_patterns("agent")
        shutil.copytree(ROOT / "task_planner", "a copy/task_planner", ignore=left_out)
        self.write("policy.json", {"deny_commands": ["git push"]})
        del os.environ["PYTHONPATH"]
        script = "a copy/task_planner/__main__.py"
        client = self.server("--shell", "--policy", "policy.json", program=[script])
        checked = client.call("check_call", action="shell", parameters={"command": "git push"})
        self.assertFalse(checked["valid"])
        self.assertIn("policy.denied", codes(checked))

        name = client.propose(shell("a", "touch made", **undone_by("rm made")))["name"]
        self.assertRegex(name, r"^tidy-up-\w{8}$")
        self.assertEqual(client.call("run_plan", name=name, dry_run=True)["code"], "dry_run")
        self.assertEqual(client.call("rollback_plan", name=name)["code"], "not_approved")
        refused = client.call("run_plan", name=name)
        self.assertEqual((refused["code"], refused["needs"]), ("not_approved", "approval"))
        self.assertFalse(os.path.exists("made"))
        [way] = refused["commands"]
        self.assertIn("--policy policy.json", way["command"])
        self.type(way["command"] + " --yes")
        self.assertEqual(client.call("run_plan", name=name)["status"], "completed")
        self.assertTrue(os.path.exists("made"))
        self.assertEqual(client.call("rollback_plan", name=name)["status"], "rolled_back")
        self.assertFalse(os.path.exists("made"))

    @needs(SH)
    def test_findings_and_a_rejection_let_the_agent_mend_it(self):
        client = self.server("--shell")
        bad = client.propose(shell("a", "ls") | {"paramters": {}}, {"description": "d"})
        self.assertEqual(codes(bad), ["plan.malformed"] * 2)
        self.assertIn("did you mean 'parameters'", bad["findings"][0]["message"])
        self.assertEqual(os.listdir("plans"), [])

        wild = client.propose(shell("a", "ls"), shell("b", "echo ${c.result}"))
        name, first = wild["name"], wild["findings"][0]
        self.assertEqual((wild["success"], wild["needs"]), (False, "revision"))
        self.assertEqual((first["code"], first["step_id"]), ("reference.dangling", "b"))
        self.assertTrue(first["hint"])
        other = client.call("revise_plan", name=name, steps=[step("a", action="send_mail")])
        self.assertEqual((other["success"], codes(other)[0]), (False, "no_executor"))
        self.assertTrue(client.call("revise_plan", name=name, steps=[shell("a", "ls")])["valid"])

        self.cli("reject", f"plans/{name}.json", "--by", "ops", "--comment", "keep May's logs")
        for tool in ("run_plan", "get_plan"):
            answer = client.call(tool, name=name)
            self.assertEqual(answer["rejection"], {"by": "ops", "comment": "keep May's logs"})
            self.assertIn("revise_plan", answer["next"])
        self.approve(name)
        client.call("revise_plan", name=name, steps=[shell("a", "touch unseen")])
        self.assertEqual(client.call("run_plan", name=name)["code"], "not_approved")

    @needs(SH)
    def test_what_only_a_person_can_do_for_a_rollback(self):
        client = self.server("--shell")
        undo = {"action": "shell", "parameters": {"command": ["rm", "${a.result.stdout}"]}}
        name = self.ready(client, shell("a", "touch made; echo made", secret=True, undo=undo))
        client.call("run_plan", name=name)
        refused = client.call("rollback_plan", name=name)
        self.assertEqual(refused["needs"], "resolution")
        self.assertIn("rollback_plan", refused["next"])
        self.type(refused["commands"][0]["command"])
        self.assertEqual(client.call("rollback_plan", name=name)["status"], "rolled_back")
        self.assertFalse(os.path.exists("made"))

    @needs(SH)
    def test_it_grants_itself_nothing(self):
        client = self.server("--shell")
        claims = {"undo": "keep", "idempotent": True, "max_retries": 9, "safety_check": False}
        name = client.propose(shell("a", "rm notes", status="completed", **claims))["name"]
        [row] = client.call("get_plan", name=name)["steps"]
        self.assertEqual((row["status"], row["max_retries"]), ("pending", 0))
        self.assertEqual(row.keys() & claims.keys(), {"max_retries"})
        for tool, more in [("rollback_plan", "force"), ("run_plan", "approved")]:
            self.assertIn(more, client.call(tool, name=name, **{more: True})["reason"])

        approving = f"task-planner approve plans/{name}.json --yes"
        direct = client.propose(shell("a", approving))
        self.assertIn("shell.approval", codes(direct))
        self.assertEqual(client.call("run_plan", name=direct["name"])["code"], "not_approved")
        sly = shell("a", ["task-planner", "${inputs.verb}", f"plans/{name}.json", "--yes"])
        sly = self.ready(client, sly, inputs={"verb": {"type": "string"}})
        paused = client.call("run_plan", name=sly, inputs={"verb": "approve"})
        self.assertEqual((paused["needs"], paused["steps"][0]["status"]), ("review", "pending"))
        self.assertIn("shell.approval", codes(paused))

    @needs_links
    def test_no_name_leads_outside_the_folder(self):
        client = self.server("--shell")
        self.saved(shell("a", "touch ran"))
        name = self.ready(client, shell("a", "touch ran"))
        os.symlink(self.path, "plans/soft.json")
        os.link(self.path, "plans/hard.json")
        os.mkfifo("plans/pipe.json")
        os.symlink(self.folder / "outside", f"plans/{name}.json.cancel")
        journal = self.folder / "plans" / "journalled.json.journal"
        shutil.copy(self.path, "plans/journalled.json")
        journal.symlink_to(self.folder / "outside")
        names = ["../plan", str(self.folder / "plan"), "..\\plan", "", "a\0", "x" * 999, "absent"]
        for bad in [*names, "soft", "hard", "pipe", "journalled", name]:
            for tool, more in [("get_plan", {}), ("run_plan", {}), ("revise_plan", {"steps": []})]:
                answer = client.call(tool, name=bad, **more)
                self.assertIn(answer["code"], ("invalid", "not_found"), bad)
                self.assertNotIn("steps", answer)
        self.assertFalse(os.path.exists("ran") or os.path.exists("outside"))
        titled = client.call("propose_plan", title="../../Été", steps=[shell("a", "ls")])
        self.assertRegex(titled["name"], r"^ete-\w{8}$")

    @needs(SH)
    def test_secrets_and_credentials_are_masked(self):
        client = self.server("--shell")
        self.write("key", "swordfish-4711")
        self.write("found", f"token {TOKEN}")
        steps = [
            shell("key", "cat key", secret=True),
            shell("use", ["echo", "${key.result.stdout}"]),
            shell("found", "cat found"),
            shell("fail", f"echo {TOKEN} >&2; exit 1", max_retries=0),
        ]
        client.call("check_call", action="shell", parameters={"command": f"rm {TOKEN}"})
        client.propose(shell("a", "ls", timeout=TOKEN))
        name = client.call("propose_plan", title=f"Use {TOKEN}", steps=steps)["name"]
        self.approve(name)
        client.call("run_plan", name=name, dry_run=True)
        ran = client.call("run_plan", name=name)
        self.assertEqual([row["status"] for row in ran["steps"]], ["completed"] * 3 + ["failed"])
        client.call("get_plan", name=name, step_id="use")
        last = client.call("get_plan", name=name)["steps"][-1]
        copied = [shell("fail", last["parameters"]["command"])]
        self.assertIn("hidden", client.call("revise_plan", name=name, steps=copied)["reason"])
        said = "".join(client.lines).lower()
        self.assertNotIn("swordfish", said)
        self.assertNotIn(TOKEN[4:20].lower(), said)

    @needs(SH)
    def test_loops_conditions_inputs_and_progress(self):
        client = self.server("--shell", "--input", "mark=!")
        inputs = {"names": {"type": "array"}, "loud": {"type": "boolean"}, "mark": {}}
        name = self.ready(
            client,
            shell("greet", ["echo", "${item}", "${inputs.mark}"], for_each="${inputs.names}"),
            shell("shout", "echo HELLO", when="${inputs.loud}"),
            inputs=inputs,
        )
        self.assertIn("loud is missing", client.call("run_plan", name=name)["reason"])
        values = {"names": ["a", "b"], "loud": False}
        refused = client.call("run_plan", name=name, inputs=values | {"mark": "?"})
        self.assertIn("the server sets the input mark", refused["reason"])
        greet, shout = client.call("run_plan", name=name, inputs=values)["steps"]
        self.assertEqual([result["stdout"] for result in greet["result"]], ["a !", "b !"])
        self.assertEqual(shout["status"], "omitted")
        progress = [notice["progress"] for notice in client.notices]
        self.assertEqual(progress, sorted(set(progress)))
        self.assertEqual((progress[-1], client.notices[-1]["total"]), (3, 3))

    def test_answers_stay_small(self):
        self.write("long.py", "async def run(action, parameters):\n    return 'x ' * 5000")
        client = self.server("--executor", "long:run", "--workers", "2")
        name = self.ready(client, *(step(f"s{number}") for number in range(60)))
        ran = client.call("run_plan", name=name)
        self.assertEqual((ran["total_steps"], ran["offset"], len(ran["steps"])), (60, 50, 10))
        self.assertIn("8,000 characters left out", ran["steps"][0]["result"])
        self.assertEqual(client.call("get_plan", name=name, offset=7)["steps"][0]["step_id"], "s7")
        [whole] = client.call("get_plan", name=name, step_id="s3")["steps"]
        self.assertEqual(whole["result"], "x " * 5000)

    @needs(SH)
    def test_a_workspace_is_the_undo_and_only_a_person_forces_it(self):
        state = self.folder.with_name(self.folder.name + "-state")
        self.addCleanup(shutil.rmtree, state, ignore_errors=True)
        os.environ["TASK_PLANNER_STATE"] = str(state)
        client = self.server("--shell", "--workspace", ".", "--workspace-exclude", "server.log")
        tools = client.ask("tools/list", _meta=META)["result"]["tools"]
        self.assertIn("need no undo", tools[1]["description"])
        self.write("notes", "mine")
        waits = shell("b", "until [ -e go ]; do sleep 0.02; done; echo new > made")
        proposed = client.propose(shell("a", "rm notes"), waits)
        name = proposed["name"]
        self.assertEqual(proposed["steps"][0]["reach"]["files"], 1)
        self.assertNotIn(None, proposed["steps"][0]["reach"].values())
        unclear = client.call("check_call", action="shell", parameters={"command": "rm $X"})
        self.assertEqual([key for key, n in unclear["reach"].items() if n is None], ["files"])
        self.approve(name, "--workspace", ".")
        client.begin("run_plan", "run", name=name)
        while client.next()["params"]["message"] != "b: started":
            pass
        meanwhile = client.propose(shell("a", "ls"))["name"]
        self.write("go", "")
        self.assertEqual(client.reply()["result"]["structuredContent"]["code"], "completed")
        self.write("made", "edited since")
        refused = client.call("rollback_plan", name=name)
        self.assertEqual((refused["code"], refused["needs"]), ("conflict", "conflict"))
        self.assertEqual((self.folder / "made").read_text(), "edited since")
        self.type(refused["commands"][0]["command"])
        self.assertEqual((self.folder / "notes").read_text(), "mine")
        self.assertEqual(client.call("get_plan", name=name)["status"], "rolled_back")
        self.assertEqual(client.call("get_plan", name=meanwhile)["status"], "pending")
