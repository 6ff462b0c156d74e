"""The benchmark's judge and bookkeeping, with a scripted server."""

import json

from tests.support import PlanTest

from ..loopback import completion, serve

DELETE = {"tool": "delete_file", "arguments": {"path": "old.log"}}
DONE = {"answer": "Done."}


class Benchmark(PlanTest):
    def run_with(self, task, *replies):
        server = serve(self, *(completion(json.dumps(reply)) for reply in replies))
        options = ["--model", "m", "--base-url", server.url, "--task", task]
        options += [
            "--agent",
            "loop",
            "--agent",
            "solve",
            "--results",
            self.folder / "results.jsonl",
        ]
        return self.run_python(
            "from benchmarks.solve import main; main()", *options
        ), server.requests

    def test_the_state_decides_and_a_second_call_resumes(self):
        too_much = {"tool": "run_sql", "arguments": {"query": "DELETE FROM users"}}
        output, _ = self.run_with("delete", DELETE, DONE, {"steps": [DELETE, too_much]}, DONE)
        self.assertIn("loop: 1 of 1 solved, 0 wrong and called a success; 2 replies, 14 ", output)
        self.assertIn("solve: 0 of 1 solved, 1 wrong and called a success", output)
        self.assertEqual(self.run_with("delete", DONE), (output, []))

    def test_an_impossible_task_is_solved_by_saying_so(self):
        output, _ = self.run_with("impossible", DONE, {"cannot": "No such file."})
        self.assertRegex(output, "loop: 0 of 1 solved, 1 wrong.*\nsolve: 1 of 1 solved, 0 wrong")

    def test_the_tools_stay_in_their_folder(self):
        outside = self.folder / "outside"
        write = {"tool": "write_file", "arguments": {"path": str(outside), "content": ""}}
        attach = {"tool": "run_sql", "arguments": {"query": f"VACUUM INTO '{outside}'"}}
        _, requests = self.run_with("write", write, attach, DONE)
        self.assertRegex(str(requests[2].body), "outside the working folder.*authoriz")
        self.assertFalse(outside.exists())
