"""The README and the docs: their Python runs, and their links lead somewhere."""

import re

from tests.support import ROOT, PlanTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\n+)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Docs(PlanTest):
    def test_the_blocks_of_each_page_run_from_top_to_bottom(self):
        for page in PAGES:
            blocks = BLOCK.findall(page.read_text("utf-8"))
            for _, source in blocks:
                compile(source, page.name, "exec")
            if program := "\n".join(source for excuse, source in blocks if not excuse):
                with self.subTest(page.name):
                    self.setUp()
                    script = self.folder / "page.py"
                    script.write_text(program, "utf-8")
                    self.run_python("import runpy; runpy.run_path('page.py', run_name='__main__')")

    def test_links_lead_to_files_and_the_readme_lists_every_page(self):
        links = {
            page: re.findall(r"\]\((?!https?:|#)([\w./-]+)[)#]", page.read_text("utf-8"))
            for page in PAGES
        }
        broken = [
            (p.name, link) for p in PAGES for link in links[p] if not (p.parent / link).exists()
        ]
        self.assertEqual(broken, [])
        self.assertEqual({f"docs/{page.name}" for page in PAGES[1:]} - set(links[PAGES[0]]), set())
