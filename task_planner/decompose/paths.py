"""What a file's name tells: its folders and its language."""

import posixpath
from collections.abc import Iterator

Place = tuple[str, ...]  # folders, from the top

_EXTENSIONS = {
    "C and C++": ".c .cc .cpp .cxx .h .hh .hpp",
    "C#": ".cs",
    "CSS": ".css .less .sass .scss",
    "data": ".cfg .csv .ini .json .jsonl .toml .tsv .xml .yaml .yml",
    "Go": ".go",
    "HTML": ".htm .html",
    "Java": ".java",
    "JavaScript": ".cjs .js .jsx .mjs .svelte .vue",
    "Kotlin": ".kt .kts",
    "PHP": ".php",
    "prose": ".adoc .md .mdx .rst .tex .txt",
    "Python": ".pxd .py .pyi .pyw .pyx",
    "Ruby": ".rb",
    "Rust": ".rs",
    "Scala": ".scala",
    "shell": ".bash .bat .cmd .ps1 .sh .zsh",
    "SQL": ".sql",
    "Swift": ".swift",
    "translations": ".po .pot",
    "TypeScript": ".cts .mts .ts .tsx",
}
_LANGUAGES = {ending: name for name, endings in _EXTENSIONS.items() for ending in endings.split()}


def language_of(file: str) -> str:
    return _LANGUAGES.get(posixpath.splitext(file)[1].lower(), "other")


def folders_of(file: str) -> Place:
    *folders, _ = file.replace("\\", "/").split("/")
    return tuple([name for name in folders if name not in ("", ".")])


def upwards(path: str) -> Iterator[str]:
    """Yield a path with `/`, and each folder above it. The root, `/`, is the empty string."""
    found = "/"
    while found:
        yield path
        path, found, _ = path.rpartition("/")


def shared_start(places: list[Place]) -> Place:
    """Return the deepest folder that holds all the places."""
    first, last = min(places, default=()), max(places, default=())
    pairs = enumerate(zip(first, last, strict=False))
    return first[: next((index for index, (a, b) in pairs if a != b), len(first))]
