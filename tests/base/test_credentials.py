import unittest

from task_planner.base.credentials import credentials_in, mask_parameters
from task_planner.base.text import MASK
from tests.safety.support import alarms, assess, call, only, step

SECRET = "hunter2x"


class Masking(unittest.TestCase):
    def test_by_name(self):
        for name in "password apiKey X-Api-Key client_secret ACCESS_TOKEN Authorization".split():
            parameters = {"a": [{name: SECRET, "b": 1}]}
            self.assertEqual(mask_parameters(parameters), {"a": [{name: MASK, "b": 1}]})
            self.assertEqual(credentials_in(parameters), [SECRET])
        given = {"auth": {"user": "ann", "x": SECRET}, "env": [{"name": "TOKEN", "value": 1234}]}
        shown = {"auth": {"user": "ann", "x": MASK}, "env": [{"name": "TOKEN", "value": MASK}]}
        self.assertEqual(mask_parameters(given), shown)

    def test_what_is_no_credential(self):
        parameters = {
            **dict.fromkeys("key page_token max_tokens password_file secret_name".split(), "a"),
            "secret": True,
            "token": "${login.result.token}",
            "authorization": "Bearer ${login.result}",
            "command": "mkdir -p a; docker run -u 0:0 x --password-stdin y --token=$TOKEN",
            "text": "the password is wrong; see https://example.com:8080/a@b",
        }
        self.assertEqual(mask_parameters(parameters), parameters)
        self.assertEqual(credentials_in(parameters), [])

    def test_inside_text(self):
        for template in (
            "curl -H 'Authorization: Bearer {}' x && rm y",
            'curl -H "X-Api-Key: {}" x',
            "curl -u ann:{} x",
            r"No.\npassword={}\nThanks",
            r"printf 'a\ttoken={}'",
            "https://ann:{}@example.com/a",
            "https://example.com/?access_token={}&page=2",
            "PGPASSWORD={} psql;rm y",
            "login --password {} --verbose",
            "mysql -uroot -p{} shop",
            "CREATE USER a IDENTIFIED BY '{}'; DROP TABLE t",
            "UPDATE u SET password={},role=1",
            '{{"password": "{}", "a": 1}}',
        ):
            with self.subTest(template):
                given = {"x": template.format(SECRET)}
                self.assertEqual(mask_parameters(given), {"x": template.format(MASK)})
                self.assertEqual(credentials_in(given), [SECRET])

    def test_by_shape(self):
        for token in ("ghp_" + "a1" * 18, "sk-" + "b" * 30, "AKIA" + "C" * 16):
            self.assertEqual(mask_parameters({"x": f"use {token} now"}), {"x": f"use {MASK} now"})
        key = "-----BEGIN " + "PRIVATE KEY-----\n" + ("A" * 64 + "\n") * 2 + "BB==\n-----END"
        self.assertNotRegex(mask_parameters({"x": key})["x"], "AA|BB")

    def test_common_shapes(self):
        token = "Zq8xK2mP9vL4nR7tW3yB"
        names = "SecretString secret_value stripe_key secret_key_base acmeKey API_KEY_PROD".split()
        self.assertEqual(mask_parameters(dict.fromkeys(names, token)), dict.fromkeys(names, MASK))
        for template in (
            "[default]\naws_secret_access_key = {}\n",
            "password   = {}",
            "'password' => '{}',",
            'token := "{}"',
            "git clone https://{}@example.com/a/b",
            "aws configure set aws_secret_access_key {}",
            "ENV ACME_KEY {}",
            "ACME_KEY={} ./job",
            "machine a login b password {}",
            "<password>{}</password>",
            "https://api.telegram.org/bot123:{}/getMe",
        ):
            with self.subTest(template):
                given = {"x": template.format(token)}
                self.assertEqual(mask_parameters(given), {"x": template.format(MASK)})
        self.assertEqual(mask_parameters({"x": f"whsec_{token}"}), {"x": MASK})
        self.assertEqual(mask_parameters({"x": "password = swordfish"}), {"x": "password = ••••"})

    def test_what_only_resembles_them(self):
        parameters = {
            **dict.fromkeys(["object_key", "idempotency_key", "key"], "Zq8xK2mP9vL4nR7tW3yB"),
            "report_key": "reports/2030/QuarterlySummary.pdf",
            "url": "ssh://git@example.com/a https://robert@example.com/a",
            "code": "token = lexer.next\npassword = None\nsecret = new_secret\ntoken = a[0]",
            "sql": "DELETE FROM t WHERE token = other AND password = password",
        }
        self.assertEqual(mask_parameters(parameters), parameters)

    def test_phrases_and_argument_lists(self):
        self.assertEqual(mask_parameters({"x": "TOKEN='a b' run"}), {"x": f"TOKEN='{MASK}' run"})
        words = ["login", "--password", "a b", f"--token={SECRET}", "now"]
        shown = ["login", "--password", MASK, f"--token={MASK}", "now"]
        self.assertEqual(mask_parameters({"x": words}), {"x": shown})

    def test_a_mask_never_hides_what_runs(self):
        for command in (
            "TOKEN=a;shred -u /srv/x",
            "TOKEN=a\nshred -u /srv/x",
            "TOKEN=$(shred -u /srv/x)",
            'TOKEN="a`shred -u /srv/x`"',
            'echo "password=\'a"; shred -u /srv/x; echo "\'"',
            "env 'password='a shred -u /srv/x ''",
            "env -u --token shred -u /srv/x",
            "echo password='a & shred -u /srv/x & '",
        ):
            self.assertIn("shred -u /srv/x", mask_parameters({"x": command})["x"])
        words = ["ssh", "host", "echo", "--token", "a; ./job"]
        self.assertEqual(mask_parameters({"x": words})["x"][-1], f"{MASK}; ./job")
        self.assertIn("os.remove(", mask_parameters({"x": "token=os.remove('a')"})["x"])


class Findings(unittest.TestCase):
    def test_a_credential_is_a_note(self):
        report = assess(step("authenticate", {"api_key": "xxx"}))
        self.assertEqual(only(report, "credential.literal").parameter, "api_key")
        self.assertEqual(alarms(report), [])

    def test_no_message_holds_one(self):
        long = "Zq9" * 60
        tools = [{"name": "go", "inputSchema": {"properties": {"token": {"enum": ["a"]}}}}]
        for report in (
            call("http", {"method": "DELETE", "url": f"https://a:{SECRET}@h/x"}),
            call("http", {"method": "DELETE", "url": f"https://h/x?token={long}"}),
            call("http", {"method": "DELETE", "url": f"https://h/{'x' * 98}?token={long}"}),
            call("shell", {"command": f"curl -X DELETE https://h/x?token={long}"}),
            call("shell", {"command": f"tool delete --password {SECRET}"}),
            call("revoke", {"token": SECRET}),
            call("go", {"token": SECRET}, tools=tools),
        ):
            self.assertTrue(alarms(report))
            self.assertNotRegex(str(report.to_dict()), f"{SECRET}|Zq9")
