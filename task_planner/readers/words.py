"""Names as words, and what their verbs mean."""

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
READS = word_set(
    """
    analyse analyze browse calculate cat check compare compute count describe diff estimate examine
    exists explain explore fetch find geocode get glob grep head help info inspect is list locate
    look lookup ls peek preview query read retrieve scan scrape search show stat stats status
    summarise summarize tail validate verify version view watch whoami
    """
)
WRITES = word_set(
    """
    activate add append apply approve archive assign attach backup book build cancel change
    checkout clone close commit compress configure copy cp create deploy disable dismiss download
    edit enable export fork generate grant import increment init insert install label link lock
    make mark merge migrate mkdir modify move mv patch post provision publish push put register
    rename replace reply resolve restart restore save scale schedule send set start stop store
    submit subscribe sync tag toggle touch transfer trigger unlock update upgrade upload upsert
    write
    """
)
DATABASES = word_set(
    """
    athena bigquery clickhouse cql database db duckdb mariadb mssql mysql oracle pg postgres
    postgresql psql redshift snowflake sql sqlite trino
    """
)


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a name in any style: `dropHTTPCache`, `disk.wipe`, `--rm`."""
    return [word.lower() for word in _WORD.findall(name)]
