"""A command's words as one line, for a person to type or for an agent's settings."""

import os
import re
import shlex

_OWN_SHELL = "cmd" if os.name == "nt" else "posix"


def quoted(words: list[str], shell: str = _OWN_SHELL) -> str:
    """Return the line on which "posix", "cmd" or "powershell" runs these words."""
    if shell == "powershell":  # which by itself turns exit code 2 into 1
        return f"& {' '.join(map(_for_powershell, words))}; exit $LASTEXITCODE"
    if shell == "cmd":
        return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
    return shlex.join(words)


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w-]+", word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
