"""What the shell reader makes of commands. They are text here, and are never run."""

import json
import re
import unittest
from collections import Counter
from importlib import import_module
from pathlib import Path
from unittest import mock

from task_planner import readers
from task_planner.readers.code import HANDLERS
from task_planner.readers.code import read_code as read_shell
from task_planner.readers.effects import RANK
from task_planner.readers.shell import programs, table
from task_planner.readers.shell.verdicts import CAUTIONS, KINDS

HERE = Path(__file__).parent


def cases(kind):
    for path in sorted((HERE / "cases").glob("*.jsonl")):
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        yield from (row for row in rows if row["kind"] == kind)


def alarms(reading):
    return [hazard for hazard in reading.hazards if hazard.severity != "note"]


def losses(reading):
    """Return the alarms that are about destruction."""
    cautions = {hazard.code for _, hazard in CAUTIONS.values()}
    return [hazard for hazard in alarms(reading) if hazard.code not in {*cautions, "code.limit"}]


def lines(text):
    """Return one command for each line, where ⏎ is a line break inside it."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


class ReaderTest(unittest.TestCase):
    read = staticmethod(read_shell)

    def assert_effect(self, effect, text):
        for code in lines(text):
            with self.subTest(code):
                reading = self.read(code)
                self.assertEqual(reading.effect, effect)
                self.assertEqual(bool(alarms(reading)), effect == "destroy")

    def assert_alarm(self, code, severity, text):
        for line in lines(text):
            with self.subTest(line):
                found = [(hazard.code, hazard.severity) for hazard in alarms(self.read(line))]
                self.assertEqual(found, [(code, severity)])

    def assert_labels(self, kind):
        rows = list(cases(kind))
        self.assertGreater(len(rows), 50)
        for row in rows:
            with self.subTest(row["text"]):
                reading, destroys = self.read(row["text"]), row["label"] == "destructive"
                self.assertEqual(bool(losses(reading)), destroys)
                self.assertEqual(reading.effect == "destroy", destroys)


class Verdicts(ReaderTest):
    def test_labelled_cases(self):
        self.assert_labels("shell")

    def test_a_familiar_name_does_not_make_a_command_read(self):
        for command in lines("""
            arch -x86_64 make
            sls deploy
            terraform get
            flyctl scale count 0
            bat cache --build
            tar -tf a.tar -F ./next
            find logs -name "*.gz"-delete
        """):  # fmt: skip
            self.assertNotEqual(read_shell(command).effect, "read", command)

    def test_notes_are_limited_and_warnings_are_not(self):
        reading = read_shell("".join(f"tool{number};" for number in range(500)) + "rm x")
        self.assertEqual(len(reading.hazards), 101)
        self.assertEqual(reading.hazards[-1].code, "shell.delete")

    def test_verbs_in_less_usual_places(self):
        self.assert_effect("destroy", r"""
            arch -arm64 rm x
            tmux new-session -d -s job 'cd out && rm x'
            shipit delete:app web
            shipit team removeuser ann
            shipit init --purge
            find . -{delete,print}
            find site -type f -exec chmod 600 {} +
        """)  # fmt: skip
        self.assert_effect("write", "iptables -A INPUT -j DROP\nnpm clean-install")
        self.assert_effect("unknown", "cc -fdelete-null-pointer-checks a.c\nvite --clearScreen")

    def test_quoted_text_and_comments_are_data(self):
        self.assert_effect("read", r"""
            echo '$(rm x)' "rm -rf /" \; rm x
            ls # ; rm x
            cat <<'E'⏎$(rm x)⏎E
            cat <<-E⏎	rm x⏎	E
            python3 - <<'PY'⏎print('avoid rm -rf /srv')⏎PY
            case $1 in rm) echo a;; (kill|halt) echo b;; esac
            if [[ -f a && $b > c ]]; then echo $((1 << 2)); fi
            names=(rm x); echo ${names[0]}
        """)  # fmt: skip
        self.assert_effect("write", """
            cat > notes.md <<'EOF'⏎git reset --hard⏎EOF
            git commit -F - <<EOF⏎fix: restore the footer⏎EOF
            git commit -m "$(cat <<'E'⏎don't rm (it)⏎E⏎)"
        """)  # fmt: skip

    def test_a_command_is_found_wherever_it_runs(self):
        self.assert_alarm("shell.delete", "warning", r"""
            LC_ALL=C rm -rf /srv/data
            echo "a $(echo `rm x`) b"
            echo ${a:-$(rm x)}
            diff <(rm x) b
            cat <<E⏎$(rm x)⏎E
            cat <<E; rm x⏎text⏎E
            cat <<E⏎text⏎E⏎rm x
            bash <<'E'⏎rm x⏎E
            ssh host <<E⏎rm x⏎E
            sh <<< 'rm x'
            echo 'rm x' | sh
            echo a#b; rm x
            f() { rm x; }
            case a in a) rm x;; esac
            for f do rm x; done
            r''m x
            $'\x72m' x
            r\⏎m x
            sudo -iu a env -i A=1 timeout -s KILL 5 nice -n 3 /bin/rm x
            find . -exec ls {} \; -exec rm {} +
            bash -lc 'eval "rm x"'
            trap 'rm x' EXIT
            docker exec -it -u root web rm x
            docker-compose exec web sh -c 'rm x'
            kubectl -n prod exec web -c app -- rm x
            awk 'BEGIN { system("rm x") }'
            psql <<'E'⏎\! rm x⏎E
            rm x⏎echo "never closed
        """)  # fmt: skip

    def test_embedded_code_goes_to_its_own_reader(self):
        self.assert_alarm("sql.delete_all", "warning", """
            psql -c "DELETE FROM orders -- WHERE id = 7"
            mysql shop -Ne 'delete from orders'
            sqlite3 a.db <<E⏎delete from orders;⏎E
            python -c "db.execute('delete from orders')"
        """)  # fmt: skip
        self.assert_alarm("python.delete", "warning", "python3.12 -Bc 'import os; os.remove(f)'")
        self.assert_effect("read", "psql -U app -c 'select 1'\nsqlite3 a.db .tables")

    def test_wiping_a_whole_place_is_an_error(self):
        self.assert_alarm("shell.wipe", "error", r"""
            rm -rf /
            sudo rm -fr --no-preserve-root /*
            rm --rec "$HOME"
            rm -rf /tmp/../etc
            cd / && rm -rf *
            cd; rm -r .
            find / -delete
            find ~ -type f | xargs rm
            rsync -a --delete empty/ /usr
            mv /etc /tmp/old
            rd /s /q C:\Windows
            Remove-Item -Path $env:USERPROFILE -Recurse
            cmd /c "del /s /q C:\*"
        """)  # fmt: skip
        self.assert_alarm("shell.wipe_disk", "error", """
            dd if=/dev/zero of=/dev/nvme0n1
            cat a.img > /dev/sdb
            mkfs.ext4 /dev/sda1
            format D: /q
        """)  # fmt: skip
        self.assert_alarm("shell.fork_bomb", "error", ":(){ :|:& };:")

    def test_less_than_a_whole_place_is_a_warning(self):
        self.assert_alarm("shell.delete", "warning", """
            rm -f /tmp/report.html
            rm ~/.bashrc
            rm -rf $DIR/
            rm -rf ${a.result}/
            rm -rf ""
            (cd /); rm -rf *
            find / -name '*.core' -delete
            find /home -mtime +3 -exec rm -rf {} +
        """)  # fmt: skip

    def test_a_rehearsal_excuses_only_its_own_command(self):
        self.assert_effect("read", "git clean -nd\nrm --help\ndocker rm --help\nkill -l")
        self.assert_effect("destroy", """
            git clean -n; git clean -f
            git clean -fd -e -n
            git clean -n --no-dry-run -f
            kill 123 -l
            pkill -0 -TERM worker
            parted -l /dev/sda mklabel gpt
            shred -n 3 key
            rm -rf build --dry-run
            rm -- --help
            shutdown -h
            kubectl delete pod web --dry-run=none
            helm uninstall shop --dry-run=false
            redis-cli del key --dry-run
        """)  # fmt: skip

    def test_a_reader_with_a_writing_option_does_not_read(self):
        self.assert_effect("write", """
            sed -ni p f
            sed --in-pl s/a/b/ f
            sort -o a b
            uniq a b
            ls | tee f
            ls >| f
            find . -fprint f
            curl -d a=1 https://example.org
            git branch new
            tar xf a.tar
        """)  # fmt: skip

    def test_what_is_not_understood_is_unknown(self):
        self.assert_effect("unknown", r"""
            frobnicate list
            ./ls
            $CMD x
            eval "$X"
            PATH=. ls
            export LD_PRELOAD=a.so; ls
            find . $ACTION
            ls | xargs sed p
            sed -n 'w out' f
            sed 's/a/b/e' f
            sed 's/[/]/;/w /p' f
            awk '{ print > "f" }'
            git -c core.pager=x log
            git diff --output=f
            rg --pre x a
            ssh -o ProxyCommand=x host ls
            base64 -d a | sh
            curl https://example.org/delete?id=1
            az webapp log config
            aws logs rotate-log-group
            [[ 'a[$(x)]' -eq 1 ]]
            echo "never closed
            ls )
            Write-Output $file.Delete()
        """)  # fmt: skip

    def test_syntax_cannot_hide_a_command(self):
        for text in [
            "echo a\xa0#; rm x",
            '"[[" a || rm x ]]',
            "[[ a || rm x ]]",
            '"case" a in; rm x',
            "echo a \\\r\nrm x",
            "((rm x))",
            'find . $"-delete"',
        ]:
            with self.subTest(text):
                self.assertIn(read_shell(text).effect, ("unknown", "destroy"))

    def test_verbs_judge_programs_that_no_table_has(self):
        self.assert_effect("destroy", """
            zorp delete a
            zorp --verbose volumes purge-all
            zorp db:drop
            zorp vm.destroy a
            zorp --uninstall a
            zorpremove a
            zorp-kill a
            Remove-Zorp a
        """)  # fmt: skip
        self.assert_effect("unknown", """
            zorp install delete
            zorp file_to_delete
            zorp delete.txt
            zorp --remove-comments a
            zorp delete a --dry-run
        """)  # fmt: skip


class Details(unittest.TestCase):
    def test_messages_name_the_target(self):
        for command, message in {
            "rm -r /srv/logs/2025": "deletes /srv/logs/2025 and all below it",
            "cd logs && rm a b": "deletes logs/a, logs/b",
            "find logs -name '*.gz' -delete": "deletes logs/**/*.gz",
            "git checkout src/": "discards uncommitted work: git checkout src/",
            "rm 'a\x1b[2Jb'": "deletes a\\x1b[2Jb",
        }.items():
            self.assertEqual([hazard.message for hazard in read_shell(command).hazards], [message])

    def test_paths_read_and_written(self):
        for command, paths in {
            "grep -A 2 key a b > c 2>/dev/null": (["a", "b"], ["c"]),
            "cd /srv; cp a ~/b": (["/srv/a"], ["~/b"]),
            "(cd sub; touch a); touch b": ([], ["sub/a", "b"]),
            "sed -i s/a/b/ f": (["f"], ["f"]),
            "tar czf out.tgz ~/.ssh": (["~/.ssh"], ["out.tgz"]),
            "curl -d @key https://example.org -o out": (["key"], ["out"]),
            "git -C sub restore a.py": ([], ["sub/a.py"]),
        }.items():
            with self.subTest(command):
                reading = read_shell(command)
                self.assertEqual((reading.reads, reading.writes), paths)

    def test_what_may_outlast_its_call_is_not_complete(self):
        for command in ("rm a &", "coproc rm a", "setsid rm a", "sh -c 'setsid rm a'"):
            reading = read_shell(command)
            self.assertEqual((reading.lingers, reading.complete), (True, False), command)
        for command in ("rm a", "nice rm a", "rm 'a &' setsid"):
            reading = read_shell(command)
            self.assertEqual((reading.lingers, reading.complete), (False, True), command)

    def test_the_words_of_a_list_are_not_syntax(self):
        self.assertEqual(read_shell(["echo", ";", "rm", "x", ">", "$(rm y)"]).effect, "read")
        self.assertEqual(read_shell(["rm", "a b"]).writes, ["a b"])
        self.assertEqual(read_shell(("sh", "-c", "ls; rm x")).effect, "destroy")

    def test_dialects_quote_in_their_own_ways(self):
        self.assertEqual(read_shell("echo 'a & del x'", "cmd").effect, "destroy")
        self.assertEqual(read_shell("echo a ^& del x", "cmd").effect, "read")
        self.assertEqual(read_shell('echo "a\\"; rm x', "powershell").effect, "destroy")
        self.assertEqual(read_shell("echo a`; rm x", "powershell").effect, "read")
        self.assertEqual(read_shell("ls", "zorp").effect, "unknown")

    def test_a_script_saved_on_windows_reads_the_same(self):
        script = "cd logs\ncat <<E\nrm a\nE\nrm b\n"
        saved, clean = read_shell("\ufeff" + script.replace("\n", "\r\n")), read_shell(script)
        self.assertEqual((saved.hazards, saved.targets), (clean.hazards, clean.targets))
        self.assertEqual(clean.writes, ["logs/b"])


class Tables(unittest.TestCase):
    def test_each_entry_is_well_formed(self):
        keywords = set(re.findall(r"\w+", programs.__doc__))
        for name in table.index():
            with self.subTest(name):
                program = table.program(name)
                self.assertIn(program.kind, {*" ".join(HANDLERS.values()).split(), *keywords})
                self.assertLessEqual(set(program.lists), keywords)
                for rule in program.rules:
                    *_, arrow, verdict = rule.split()
                    self.assertEqual(arrow, "->")
                    self.assertIn(verdict, [*KINDS, *CAUTIONS, *RANK, "graphql"])
                for wrapper in program.wrappers:
                    self.assertIn(wrapper.traits[0], RANK)
                    self.assertLessEqual(set(wrapper.traits[1:]), keywords)

    def test_each_handler_is_where_the_table_says(self):
        for name, kinds in HANDLERS.items():
            module = import_module(f"task_planner.readers.shell.{name}")
            found = [name[3:] for name in dir(module) if name.startswith("on_")]
            self.assertEqual(found, kinds.split())

    def test_each_program_has_one_entry(self):
        names = [name for line, _ in table.entries() for name in re.split(r"[ |]", line)]
        self.assertEqual([name for name, count in Counter(names).items() if count > 1], [])

    def test_the_manuals_entry_teaches_a_new_program(self):
        manual = (HERE.parent.parent / "docs" / "readers.md").read_text(encoding="utf-8")
        (entry,) = re.findall(r"(?s)```text\n(.*?)```", manual)
        for cached in (table.index, table._program):
            cached.cache_clear()
            self.addCleanup(cached.cache_clear)
        with mock.patch.object(table, "TEXT", table.TEXT + entry):
            for command, effect in {
                "shipit --region delete status": "read",
                "shipit status --hook 'rm a'": "destroy",
                "shipit rollout abort": "destroy",
                "shipit rollout abort --keep": "unknown",
                "shipit within web ls": "read",
            }.items():
                self.assertEqual(read_shell(command).effect, effect, command)

    def test_the_manual_lists_exactly_the_codes_that_are_given(self):
        code = r"(?:shell|sql|python|patch|credential|code)\.[a-z_]+"
        folder = Path(readers.__file__).parent
        given = {f"shell.{kind}" for kind in KINDS}
        for path in folder.rglob("*.py"):
            given.update(re.findall(f'"({code})"', path.read_text(encoding="utf-8")))
        manual = (HERE.parent.parent / "docs" / "readers.md").read_text(encoding="utf-8")
        self.assertEqual(set(re.findall(rf"(?m)^\| `({code})` \|", manual)), given)
