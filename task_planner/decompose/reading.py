"""Reading a project's file, whatever its encoding."""

import codecs
import os

_SAMPLED_BYTES = 2**23  # of a huge file of data, from which the rest is estimated
_SNIFFED_BYTES = 8000  # as far as git looks for a NUL to call a file binary
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_file(path: str, *, whole: bool) -> tuple[str, float] | None:
    """Return a file's text and the share of the file that this is, or None if it is binary."""
    with open(path, "rb") as file:
        data = file.read(_SNIFFED_BYTES)
        wide = next((name for mark, name in _WIDE_ENCODINGS.items() if data.startswith(mark)), None)
        if not wide and b"\0" in data:
            return None
        data += file.read(-1 if whole else _SAMPLED_BYTES)
        share = len(data) / max(len(data), os.fstat(file.fileno()).st_size) if data else 1
    return data.decode(wide or "utf-8-sig", "replace"), share
