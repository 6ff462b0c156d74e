import warnings

from task_planner.readers.code import read_code

from . import test_shell


def read_python(source):
    return read_code(source, "python")


class Python(test_shell.ReaderTest):
    read = staticmethod(read_python)

    def test_deleting_calls_under_any_name(self):
        self.assert_alarm("python.delete", "warning", """
            import os; os.remove('a')
            os.unlink(name)
            import shutil as s; s.rmtree(f'{folder}/')
            from os import remove as r; list(map(r, names))
            from shutil import *; rmtree('build')
            from pathlib import Path; Path('a').unlink(missing_ok=True)
            import os; gone = os.rmdir; gone('a')
            __import__('os').remove('a')
            import os; getattr(os, 'remove')('a')
            exec("import os; os.remove('a')")
            def later():⏎  import os⏎  os.remove('a')
        """)  # fmt: skip
        self.assert_alarm("python.kill", "warning", "os.kill(pid, 9)\nchild.terminate()")
        self.assert_alarm("python.remove", "warning", """
            User.objects.all().delete()
            import requests; requests.delete('https://example.org/a')
            session.request('DELETE', url)
        """)  # fmt: skip

    def test_wiping_a_whole_place_is_an_error(self):
        self.assert_alarm("python.wipe", "error", """
            import shutil; shutil.rmtree(path='/')
            from pathlib import Path; home = Path.home(); shutil.rmtree(home)
            shutil.rmtree(os.path.expanduser('~'))
            shutil.rmtree(os.environ['HOME'], ignore_errors=True)
        """)  # fmt: skip

    def test_commands_and_sql_go_to_their_readers(self):
        self.assert_alarm("shell.delete", "warning", """
            import subprocess; subprocess.run(['rm', '-rf', folder], check=True)
            from subprocess import call; line = 'rm ' + name; call(line, shell=True)
            subprocess.run(['rm'] + names)
            subprocess.run(shell=True, args='rm a')
            os.system('rm -rf %s/' % folder)
            os.system('rm -rf {}/'.format(folder))
        """)  # fmt: skip
        self.assert_alarm("sql.drop", "warning", "db.cursor().execute(f'DROP TABLE {name}')")

    def test_harmless_source(self):
        self.assert_effect("read", """
            print('os.remove("a")')  # shutil.rmtree('/')
            import json, sys; print(json.load(sys.stdin)['a'])
            with open('a', encoding='utf-8') as f: print(f.read().strip())
            import subprocess; subprocess.run(['ls', '; rm x'])
            def double(n): return 2 * n⏎print(double(2))
        """)  # fmt: skip
        self.assert_effect("write", """
            open('a', 'w').write('rm -rf /')
            open(mode='a', file='b')
            from pathlib import Path; Path('a').open('w')
            import os; os.makedirs('a')
            from pathlib import Path; Path('a').write_text('b')
        """)  # fmt: skip

    def test_what_is_not_understood_is_unknown(self):
        self.assert_effect("unknown", """
            import anything
            print(
            eval(input())
            list(map(exec, ['1']))
            def apply(f): f()
            table.update({})
            import random; random._os.remove('a')
            print(().__class__.__base__.__subclasses__())
            import os; os.system(os.getenv('A'))
            import subprocess; words = ['ls']; words[0] = 'rm'; subprocess.run(words)
        """)  # fmt: skip

    def test_paths(self):
        reading = read_python("""
            from pathlib import Path
            folder = Path('out')
            (folder / 'a').write_text(open('b').read())
            Path('c').open('w')
            Path('d').unlink()
        """)
        self.assertEqual((reading.reads, reading.writes), (["b"], ["out/a", "c", "d"]))

    def test_odd_source_warns_nobody(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.assertEqual(read_python("\ufeffprint('\\d')\r\n").effect, "read")
        self.assertEqual(caught, [])
