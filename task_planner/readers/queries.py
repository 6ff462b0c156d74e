"""A query for a database: which language it is in, and what Cypher and Redis commands do."""

import re
from collections.abc import Iterator
from itertools import islice

from ..base.words import DESTROYS, split_words, word_set
from .effects import RANK
from .footprint import Footprint, Locate, Query, Run, shown

_GAP = r"(?s)(?:[\s(]|--[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z))*"
_SQL = r"""(?isx)
    select\s.*\bfrom\s | select\s+[\d*] | with\s+(?:recursive\s+)?\w+\s*(?:\([^()]*\)\s*)?as\s*\(
  | (?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s | update\s+\S+\s+(?:\w+\s+){0,2}set\s
  | delete\s+from\s | truncate\s+(?:table\s|\w[\w.]*\s*(?:$|cascade|restart))
  | (?:drop|alter|create)\s+(?:\w+\s+){0,3}(?:table|database|schema|index|view|user|role)\s
"""
_MONGO = r"(?:use \w+[;\s]+)?(?:await )?(?:db|rs|sh)(?:\.[\w$]+|\[[^\]]+\])+\("
_MUTATION = r"(?:\b|\\n)mutation\b(?:\s+\w+)?\s{0,80}(?:\([^()]{0,2000}\)\s*)?\{"
_GRAPHQL_TOKEN = r'"[^"]*"|\\\w|[{}()]|\w+(?: *\()?'  # also as the text of a JSON string
_CYPHER = r"""(?isx)(?:explain\s+|profile\s+)?(?:
    (?:optional\s+)?match\s*(?:\w+\s*=\s*\w*)?\( | (?:create|merge)\s*(?:\w+\s*=\s*)?\( | unwind\s
  | return\s | with\s(?!\s*(?:recursive\s+)?\w+\s*(?:\([^()]*\)\s*)?as\s*\().*\b(?:return|match)\b
  | call\s+(?:db|dbms|apoc)\.\w | call\s*\{ )"""
_CYPHER_TOKEN = r"""(?sx)//[^\n]* | /\*.*?(?:\*/|\Z)
    | ("(?:[^"\\]|\\.)*"? | '(?:[^'\\]|\\.)*'? | `[^`]*`? | [.:$]?\w+(?:\.\w+)* | \S)"""
_CYPHER_READS = (
    "db.labels", "db.relationshiptypes", "db.propertykeys", "db.schema.", "db.indexes",
    "db.constraints", "dbms.components", "db.index.fulltext.query", "apoc.meta.",
)  # fmt: skip
# Redis picks a database so. The group is the first command that tells it from SQL.
_REDIS_SELECT = r"(?i)select \d+[ \r]*\n(?:(?:select|echo) .*\n|\s)*(\w+)"
# Redis commands are known by their program's entry. These first words are SQL's as well.
_ALSO_SQL = word_set(
    "copy dump echo function get kill object purge revoke script select set shutdown truncate"
)
# Alone these say nothing. What follows them does.
_REDIS_GROUPS = word_set("acl client cluster config function multi script xgroup")


def looks_like_query(text: str, *, anywhere: bool = True) -> bool:
    """Say whether text starts as a query does, or with `anywhere`, goes on so after a semicolon."""
    position = 0
    while gap := re.compile(_GAP).match(text, position):
        end = text.find(";", gap.end())
        start = text[gap.end() : gap.end() + 2000 if end < 0 else min(end, gap.end() + 2000)]
        if re.match(_SQL, start) or re.match(_MONGO, start):
            return True
        if start[:5].lower() == "match" and re.match(_CYPHER, start):
            return True
        if end < 0 or not anywhere:
            break
        position = end + 1
    return False


def graphql_deletion(text: str) -> str | None:
    """Return the first field of a GraphQL mutation whose name says that it destroys."""
    starts = islice(re.finditer(_MUTATION, text), 20)
    fields = (name for start in starts for name in _called_fields(text[start.end() :]))
    return next((name for name in fields if not DESTROYS.isdisjoint(split_words(name))), None)


def _called_fields(mutation: str) -> Iterator[str]:
    """Arguments are data, and a deeper field that takes none is only a part of the answer."""
    braces, brackets = 1, 0
    for token in re.findall(_GRAPHQL_TOKEN, mutation):
        name, opens = token.rstrip("( "), token[-1] == "("
        if name.isidentifier() and not brackets and (braces == 1 or opens):
            yield name
        brackets += opens - (token == ")")
        braces += (token == "{") - (token == "}")
        if not braces:
            return


def read_query(text: str, locate: Locate, run: Run, database: str = "") -> Footprint:
    """Return what a query would do. `database` is the file that it runs on, if one is named."""
    gap = re.match(_GAP, text)
    start = text[gap.end() if gap else 0 :][:2000]
    first = "".join(start.split(None, 1)[:1]).lower()
    redis = None
    if first == "select" and (chosen := re.match(_REDIS_SELECT, start)):
        redis = _read_redis(text, chosen[1].lower(), run)
    elif first not in ("select", "insert", "update", "delete", "alter", "drop"):
        if re.match(_MONGO, start):
            from .mongo import read_mongo

            return read_mongo(text, "sql.delete")
        if re.match(_CYPHER, start):
            return _read_cypher(text)
        is_sql = first in _ALSO_SQL and (first != "get" or len(start.splitlines()[0].split()) != 2)
        if (redis := _read_redis(text, first, run)) and not is_sql:
            return redis
    from .sql import read_sql

    footprint = read_sql(text, locate)
    if redis and RANK[redis.effect] > RANK[footprint.effect]:  # it may be in either language
        return redis
    target = locate(database, "write")
    if database.startswith("file:"):  # an address, with options that can name another file
        target = target._replace(known=False)
    is_there = database and target.known and not target.remote
    footprint.queries.append(Query(target.path if is_there else "", text))
    if footprint.effect != "read" and database:
        footprint.touches(target)
    elif footprint.effect != "read":
        footprint.complete = False
    return footprint


def _read_redis(text: str, first: str, run: Run) -> Footprint | None:
    lines = [line.split() for line in text.splitlines() if line.strip()]
    is_sql = ";" in re.sub(r"\"[^\"\n]*\"|'[^'\n]*'", "", text)
    if not first.replace(".", "").replace("_", "").isalpha() or is_sql or len(lines) > 1000:
        return None
    footprint = run(["redis-cli", first])
    if footprint.effect == "unknown" and first not in _REDIS_GROUPS:
        return None
    footprint = Footprint()
    for words in lines:
        footprint.include(run(["redis-cli", *words]))
    return footprint


def _read_cypher(text: str) -> Footprint:
    footprint = Footprint()
    tokens = [token for token in re.findall(_CYPHER_TOKEN, text) if token]
    words = [token.lower() for token in tokens]
    is_open = words[-1][0] in "'\"`" and (len(words[-1]) < 2 or words[-1][-1] != words[-1][0])
    if is_open or any(words.count(pair[0]) != words.count(pair[1]) for pair in ("()", "[]", "{}")):
        footprint.doubts("sql.syntax", "cannot be read in full: a quote or bracket is not closed")
    if ";" in words[:-1] or not {"return", "call", "finish"}.intersection(words):
        footprint.does("write")  # a query that returns nothing is there to change something
    for at, word in enumerate(words):
        before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
        if before == "as" or after.startswith(":") or len(footprint.hazards) > 100:
            continue  # a name, or the key of a map
        calls = word not in "{(" if before == "call" else after == "(" and word.startswith("apoc.")
        if word in ("delete", "remove", "drop", "truncate"):
            what = shown(" ".join(tokens[at : at + 2]))
            footprint.destroys("sql.delete", f"removes data: {what}", "Back the data up first.")
        elif word in ("create", "merge", "set", "insert", "foreach", "load", "alter", "grant"):
            footprint.does("write")
        elif calls and not word.startswith(_CYPHER_READS):
            footprint.doubts("sql.unknown", f"what {shown(tokens[at], 40)} does is not known")
    return footprint.without_repeats()
