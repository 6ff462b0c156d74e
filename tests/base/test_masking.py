import base64
import json
import random
import tracemalloc
import unittest

from task_planner.base.masking import Masker
from task_planner.base.text import MASK

PASSWORD = "S3cr3t;pw"
TOKEN = "Zq8xK2mP9vL4nR7tW3yB"


class Masking(unittest.TestCase):
    def test_a_secret_is_masked_however_it_is_quoted(self):
        secret = 'pä"ss/w rd'
        masker = Masker([{"password": secret, "pin": 90210, "ok": True}])
        echoes = [
            secret,
            repr(secret),
            json.dumps(secret),
            "?p=p%C3%A4%22ss%2Fw+rd",
            {secret: 90210},
        ]
        expected = ["••••", "'••••'", '"••••"', "?p=••••", {"••••": "••••"}]
        self.assertEqual(masker.mask([*echoes, True]), [*expected, True])

    def test_a_long_secret_is_masked_when_it_is_cut_short_or_a_key(self):
        token = "".join(map(str, range(100, 190)))
        masker = Masker([{token: "user"}, "pässword"])
        self.assertEqual(masker.mask(f"<{token}> <{token[:96]}>"), "<••••> <••••>")
        for length in range(16, len(token)):
            self.assertRegex(masker.mask(token[:length]), r"^••••\d{0,3}$")
        self.assertEqual(masker.mask(repr("pässword".encode())), "b'••••'")

    def test_ordinary_words_in_a_secret_do_not_wreck_other_results(self):
        masker = Masker([{"scope": ["read", "write"], "ttl": 3600, "ids": ["id-1", "id-2"]}])
        result = {"read": 5, "write": "spreadsheet 136000", "id-1": 1, "id-2": "pin3600"}
        expected = {"read": 5, "write": "spreadsheet 136000", "••••": 1, "•••• 3": "pin••••"}
        self.assertEqual(masker.mask(result), expected)

    def test_a_cookie_or_a_token_is_masked_without_its_header(self):
        cookies = f"sid=a1b2c3d4e5f6; lang=en; csrf={TOKEN}; Domain=example.org"
        holders = [
            {"headers": {"Cookie": cookies}},
            {"command": f"curl -H 'Cookie: {cookies}' example.org"},
            {"command": ["curl", "-b", cookies]},
            {"command": f"curl --cookie   '{cookies}'"},
            {"command": f"curl -sb 'empty=; a[b]=1; {cookies}'"},
            {"command": f'curl -b sid=a1b2c3d4e5f6 -H \'Cookie: a="1"; csrf="{TOKEN}"\''},
            f"curl -H 'Authorization: Bot a1b2c3d4e5f6' -b csrf={TOKEN}",
            {"Authorization": "ApiKey a1b2c3d4e5f6", "cookie": f"a[b]={TOKEN}"},
            f"HTTP/1.1 200 OK\nSet-Cookie: {cookies}\n",
            {"Authorization": "Bearer a1b2c3d4e5f6", "cookie": f'csrf="{TOKEN}"'},
        ]
        for masker in (
            Masker([cookies]),
            *(Masker([holder]) for holder in holders),
            *(Masker().learn(holder) for holder in holders),
        ):
            self.assertEqual(masker.mask(f"a1b2c3d4e5f6, {TOKEN}, en"), "••••, ••••, en")
        self.assertEqual(Masker().learn(holders).mask("example.org"), "example.org")

    def test_the_command_after_a_cookie_is_no_cookie(self):
        for option in ("-b", "--cookie"):
            command = f"curl {option} a=b; FOLDER=important_data; rm -r $FOLDER"
            self.assertIn("FOLDER=important_data", Masker().learn(command)(command))

    def test_among_many_secrets_too(self):
        masker = Masker(f"token-{n:04}" for n in range(2000))
        self.assertEqual(masker.mask("a token-1999 token-x"), "a •••• token-x")

    def test_secrets_that_overlap_or_begin_alike(self):
        first, second = TOKEN * 2 + "-one-more-part", TOKEN * 2 + "+another+ending"
        masker = Masker([first, second, "part-and-beyond"])
        text = f"<{first}> <{second}> <{first}-and-beyond>"
        self.assertEqual(masker.mask(text), "<••••> <••••> <••••>")

    def test_the_beginning_before_three_dots(self):
        self.assertEqual(Masker([TOKEN]).mask("bad Zq8xK... wait..."), "bad ••••... wait...")

    def test_a_call_also_hides_what_looks_like_a_credential(self):
        masker = Masker().learn({"password": PASSWORD, "user": "robert"})
        text = f"robert: password={PASSWORD} token={TOKEN}"
        self.assertEqual(masker.mask(text), f"robert: password=•••• token={TOKEN}")
        self.assertEqual(masker(text), "robert: password=•••• token=••••")

    def test_a_large_secret_needs_little_memory_and_is_still_masked(self):
        secret = base64.b64encode(random.Random(1).randbytes(3_000_000)).decode()
        tracemalloc.start()
        try:
            masker = Masker([secret])
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        self.assertLess(peak, 80 * 2**20)
        for echo in (secret, secret[:20], secret[-20:], secret[2_000_001:2_000_041]):
            self.assertEqual(masker.mask(f"<{echo}>"), "<••••>")


class Parts(unittest.TestCase):
    def test_the_password_inside_a_secret_is_masked_and_the_rest_is_not(self):
        host = "orders.cluster-abcdefghijkl.eu-west-1.db.example.com"
        fields = {"username": "robert", "password": PASSWORD, "host": host}
        for secret in (
            fields,
            json.dumps(fields),
            {"SecretString": json.dumps(fields, indent=1), "Name": "orders"},
            json.dumps(fields).encode(),
            f"postgres://robert:{PASSWORD}@{host}/orders",
            f"postgres://robert:S3cr3t%3Bpw@{host}/orders",
            f"# orders\r\nUSER = robert\r\nexport DB_PASSWORD='{PASSWORD}'\r\nHOST={host}\r\n",
            f"[orders]\nuser: robert\npassword: {PASSWORD} # old\nhost: {host}",
            {"stdout": f"DATABASE_URL=postgres://robert:{PASSWORD}@{host}/orders\nA=1"},
            [{"name": "DB_HOST", "value": host}, {"name": "DB_PASS", "value": PASSWORD}],
        ):
            with self.subTest(secret):
                masked = Masker([secret]).mask(f"robert/{PASSWORD} at {host}/orders")
                self.assertEqual(masked, f"robert/{MASK} at {host}/orders")

    def test_a_name_with_a_slash_and_an_at_sign_is_no_connection_string(self):
        secret = {"token": PASSWORD, "account": "users/deploy@example.org", "repo": "a/shop@main"}
        self.assertEqual(Masker([secret]).mask("deploy shop"), "deploy shop")

    def test_in_other_forms(self):
        for secret in (
            PASSWORD.encode(),
            f"robert:{PASSWORD}",
            f"robert:{PASSWORD}@tcp(db:3306)/orders",
            f"robert/{PASSWORD}@db:1521/orders",
            f"jdbc:oracle:thin:robert/{PASSWORD}@db:1521/orders",
            f"Token {PASSWORD}",
            f"db:5432:*:robert:{PASSWORD}",
            f"Server=db;Pwd={{{PASSWORD}}};Timeout=3",
            f"machine db login robert password {PASSWORD}",
            f"first-code\n{PASSWORD}\n",
            f"SEED={PASSWORD}\nTOKEN=abcd",
            {"id": PASSWORD},
            {"token": "abcd", "recovery": PASSWORD},
        ):
            with self.subTest(secret):
                self.assertEqual(Masker([secret]).mask(f"bad '{PASSWORD}'."), "bad '••••'.")

    def test_the_whole_is_masked_as_one(self):
        address = f"postgres://robert:{PASSWORD}@db/orders"
        self.assertEqual(Masker([address]).mask(f"at {address}."), "at ••••.")

    def test_bytes_in_their_usual_encodings(self):
        key = bytes(range(120, 140))
        echoes = [repr(key)[2:-1], key.hex(), base64.b64encode(key).decode(), "20 bytes"]
        self.assertEqual(Masker([key]).mask(echoes), [MASK, MASK, MASK, "20 bytes"])

    def test_a_harmless_field_masks_nothing(self):
        account = "3f2b8c1e-9a4d-4e7f-b6c5-1d2e3f4a5b6c"
        fields = {"region": "eu-west-1", "subscriptionId": account, "url": "https://a.test/v1"}
        later = ["vm:eu-west-1:42", "eu-west-1", f"/s/{account}/vm", "https://a.test/v1/vm/42"]
        for secret in ({"token": TOKEN, **fields}, {"value": TOKEN, "about": fields}):
            self.assertEqual(Masker([secret]).mask([*later, f"x{TOKEN}"]), [*later, "x••••"])

    def test_another_short_field_beside_a_credential_masks_no_part_of_an_id(self):
        masker = Masker([{"token": TOKEN, "rack": "fra-7"}])
        self.assertEqual(masker.mask("vm:fra-7:42 in fra-7."), "vm:fra-7:42 in ••••.")

    def test_a_token_in_a_harmless_field_is_masked(self):
        masker = Masker([{"password": PASSWORD, "url": f"https://a.test/hooks/{TOKEN}"}])
        self.assertEqual(masker.mask(f"POST /hooks/{TOKEN}"), "POST /hooks/••••")
