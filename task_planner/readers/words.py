"""What the verbs in a name mean."""

from ..base.words import word_set


def word_table(**groups: str) -> dict[str, str]:
    """Return, for each word of some groups, the name of its group."""
    return {word: name for name, words in groups.items() for word in words.split()}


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
