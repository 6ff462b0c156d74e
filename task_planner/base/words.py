"""Names as words, and the verbs that destroy, which no mask may hide."""

import re

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\dA-Za-z_]+")


def word_set(text: str) -> frozenset[str]:
    """Return the words of a table that is written as text."""
    return frozenset(text.split())


DESTROYS = word_set(
    """
    annihilate decommission del delete deprovision deregister destroy discard drop erase evict
    expunge halt kill nuke obliterate overwrite poweroff prune purge reboot remove revoke rm rmdir
    rmi rmtree shred shutdown teardown terminate truncate uninstall unlink unpublish wipe
    """
)


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a name in any style: `dropHTTPCache`, `disk.wipe`, `--rm`."""
    return [word.lower() for word in _WORD.findall(name)]
