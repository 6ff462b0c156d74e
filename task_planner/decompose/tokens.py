"""An estimate of a text's tokens that errs on the high side.

No number of bytes per token is safe: indented Python has over four, and Armenian or base64 about
one. So each byte has a price, and so has each place where a tokenizer tends to start a token. The
prices come from a linear fit to the highest count of three tokenizers, with a margin of 8%.
"""

import math
from string import ascii_lowercase, ascii_uppercase, digits

# The shape of some bytes of UTF-8, and their price in fiftieths of a token. A later row outranks an
# earlier one. A character outside ASCII is paid for by its first byte.
_BYTES = (
    (range(0x80), ".", 31),
    (b" ", " ", 1),
    (b"\t", "\t", 10),
    (b"\r\n", "\n", 65),
    (digits.encode(), "0", 65),
    (ascii_uppercase.encode(), "A", 23),
    (ascii_lowercase.encode(), "a", 3),
    (b"jkqvwyz", "a", 65),  # rare in English, so a sign of words that are split finely
    (range(0x80, 0xC2), "~", 0),
    (range(0xC2, 0xE0), "~", 115),
    (range(0xC2, 0xC6), "~", 205),  # Latin with an accent, which also splits its word
    (b"\xd0\xd1", "~", 57),  # Cyrillic
    (b"\xce\xcf\xd7\xd8\xd9", "~", 71),  # Greek, Hebrew, Arabic
    (range(0xE0, 0xF0), "~", 155),
    (range(0xE2, 0xEA), "~", 95),  # symbols, Chinese, Japanese
    (range(0xF0, 0x100), "~", 215),
)
_SHAPES = {" a": 40, ".a": 35, ".A": 80, "a0": 60, "A0": 80, "0A": 80, " 0": 70, "aaaaa": 30}
_SHAPES |= {"\n\t": 65, "\ta": 40}  # some vocabularies join no tab to a word

_ROW_OF = {byte: (shape, price) for members, shape, price in _BYTES for byte in members}
_TO_SHAPE = bytes(ord(_ROW_OF[byte][0]) for byte in range(256))
_TO_PRICE = bytes(_ROW_OF[byte][1] for byte in range(256))


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    shapes = data.translate(_TO_SHAPE)
    starts = sum(price * shapes.count(shape.encode()) for shape, price in _SHAPES.items())
    return math.ceil((sum(data.translate(_TO_PRICE)) + starts) / 50)
