"""What SQL would do, by a lexer that knows strings, comments and brackets, and no grammar."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise

from ..base.words import DESTROYS, split_words, word_set
from .effects import worst
from .footprint import Footprint, Locate, Target, shown
from .sql_names import FAMILIES, PURE
from .words import WRITES

_QUERIES = word_set("SELECT VALUES TABLE FROM WITH PIVOT UNPIVOT SUMMARIZE")
_READS = word_set(
    """
    SHOW DESCRIBE DESC HELP USE BEGIN START COMMIT END ROLLBACK SAVEPOINT RELEASE FETCH CLOSE GO
    DEALLOCATE PRINT
    """
)
_WRITES = word_set(
    """
    INSERT CREATE ALTER GRANT COMMENT ANALYZE VACUUM REINDEX REFRESH RENAME COPY LOAD LOCK UNLOCK
    OPTIMIZE CLUSTER ATTACH BACKUP CHECKPOINT UPSERT REPLACE MERGE UPDATE
    """
)
_READING_PRAGMAS = word_set(
    """
    TABLE_INFO TABLE_XINFO TABLE_LIST INDEX_LIST INDEX_INFO FOREIGN_KEY_LIST FOREIGN_KEY_CHECK
    DATABASE_LIST INTEGRITY_CHECK QUICK_CHECK
    """
)
# Client commands, such as `.tables` and `\dt`, that only show something.
_SHOWING = r"\.(tables|schema|indexes|databases|headers?|mode|dump)\b[^`]*|\\(d\w*|l|x|q)\b[^`\\]*"
# After one of these, UPDATE, DELETE or TRUNCATE names an event, a right or a lock.
_NO_STATEMENT = word_set(
    "ON FOR BEFORE AFTER OF OR , GRANT REVOKE DENY KEY DO . AS INSTEAD SHOW SELECT OVERFLOW"
)
_LEAD_INS = (("PREPARE", "AS"), ("SET", "ON"))  # but a statement follows `SET NOCOUNT ON`
_KEY_ACTIONS = word_set("CASCADE NO RESTRICT SET")  # as in `ON DELETE CASCADE`
# Dropping one of these from a column loses no data.
_PROPERTIES = word_set("DEFAULT NOT IDENTITY EXPRESSION")
_ROUTINES = word_set("FUNCTION PROCEDURE PROC TRIGGER EVENT RULE POLICY TASK")
_CLEARING = (("CLEAR", "COLUMN"), ("DISCARD", "TABLESPACE"), ("REPLACE", "PARTITION"))
_HOLDERS = word_set("TABLE DATABASE SCHEMA VIEW INDEX")
_TABLE_KINDS = word_set("DYNAMIC EXTERNAL HYBRID ICEBERG TRANSIENT")
_ENDS = word_set("DISCONNECT KILL SHUTDOWN")
_LOGS = word_set("BINARY MASTER REPLICA SLAVE")
_STORES = ("TABLE", "DATABASE", "SCHEMA")
_NAMELESS = word_set("FROM INTO ONLY TABLE IF EXISTS LOW_PRIORITY QUICK IGNORE")
# A comment in a comment, or a `[name]` that holds a quote or a comment.
_AMBIGUOUS = r"""(?s)/\*(?:(?!\*/|/\*).)*/\*|\[[^\[\]'"`/-]*(?:['"`]|--|/\*)[^\[\]'"`]*\]"""
_OPEN_ENDS = word_set("SELECT FROM WHERE AND OR BY JOIN ON AS WITH UNION IN NOT = + - . <")
# T-SQL needs no semicolon, so one of these in a query starts another statement.
_STARTS_ANOTHER = word_set("DBCC EXEC EXECUTE KILL RESTORE REVOKE SHUTDOWN")
_REACH_OUT = word_set("ATTACH COPY WRITEFILE LOAD_EXTENSION OUTFILE DUMPFILE")
_BACKUP = "Back the data up first."
_MAX_TOKENS = 200_000
_MAX_DEPTH = 4  # of SQL in strings in SQL


@cache
def _lexer(mysql: bool) -> re.Pattern[str]:
    """Return the lexer of standard SQL, or of MySQL, where strings and comments end elsewhere."""
    escaped = r"'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'"
    if mysql:
        comment = r"(?:--(?=\s|\Z)|\#)[^\n]*|(?<!\S)--[^\n;]*|/\*M?![0-9]*|\*/|/\*.*?(?:\*/|\Z)"
        text = escaped + r'|"[^"\\]*(?:\\.[^"\\]*)*"'
    else:
        comment = r"--[^\r\n]*|(?:(?<![^\n;])|(?<=;[ ]))\#[ ][^\n;]*|/\*.*?(?:\*/|\Z)"
        text = rf"""[eE]{escaped}|'[^']*(?:''[^']*)*'|"[^"]*"
            |(?P<tag>\$(?:[A-Za-z_]\w{{0,62}})?\$).*?(?:(?P=tag)|\Z)"""
    return re.compile(
        rf"""\s+|{comment}|(?P<token>{text}|`[^`]*`|\$\{{[^{{}};'\s]*\}}|[0-9]+|[\w@][\w@$]*
            |(?:(?<![^\n;])\.[a-z]|\\[a-z!])[^\n;]*|['"`].*|.)""",
        re.VERBOSE | re.DOTALL,
    )


def read_sql(text: str, locate: Locate = Target) -> Footprint:
    """Return what SQL would do. It is `complete` if it changes nothing but its own database."""
    footprint = Footprint()
    _script(footprint, text.removeprefix("\ufeff"), 0)
    footprint.targets = [locate(target.path, target.access) for target in footprint.targets]
    return footprint.without_repeats()


def _script(footprint: Footprint, text: str, depth: int) -> None:
    # Where databases disagree on what is a string or a comment, both readings count.
    differs = re.search(r"[\\#]|/\*M?!|--[^\s-]|(?i:delimiter \$)", text)
    for mysql in (False, True) if differs else (False,):
        lexed = (match["token"] for match in _lexer(mysql).finditer(text) if match["token"])
        tokens = list(islice(lexed, _MAX_TOKENS + 1))
        if len(tokens) > _MAX_TOKENS:
            footprint.refuses(f"it has over {_MAX_TOKENS:,} words and signs")
            return
        found = Footprint()
        statements = list(_statements(tokens))
        is_open = bool(tokens) and _is_open(tokens[-1])
        # A statement with an open quote cannot run; the other reading may close the quote.
        for statement in statements[:-1] if is_open and differs and not mysql else statements:
            _Statement(found, statement, depth).judge()
        if is_open:
            found.doubts("sql.syntax", "cannot be read in full: a quote is not closed")
        if not mysql or found.effect == "destroy" or footprint.effect == "read":
            footprint.include(found)
    if re.search(_AMBIGUOUS, text):
        footprint.doubts("sql.syntax", "databases differ on where a comment or a name in it ends")


def _is_pure(name: str) -> bool:
    if name.upper() in PURE:
        return True
    first, *rest = split_words(name[:80]) or [""]
    acts = not (DESTROYS | WRITES).isdisjoint(rest) and first not in ("array", "json", "jsonb")
    return first in FAMILIES and not acts


def _is_open(token: str) -> bool:
    return token[0] in "'\"`" and (len(token) == 1 or token[-1] != token[0])


def _statements(tokens: list[str], bodies: bool = True) -> Iterator[list[str]]:
    """Split at `;`, but not between the BEGIN and END of a routine that is being created."""
    statement: list[str] = []
    blocks = 0
    for token, following in zip([*tokens, ";"], [*tokens[1:], ";", ";"], strict=False):
        is_client_command = token[0] in ".\\" and len(token) > 1
        if (token == ";" or is_client_command) and not blocks:
            if statement:
                yield statement
            if is_client_command:
                yield [token]
            statement = []
            continue
        word = token.upper()
        if word == "END" and blocks:
            blocks -= following.upper() not in ("IF", "LOOP", "WHILE", "REPEAT")
        elif word in ("BEGIN", "CASE") and bodies and _is_routine(statement):
            blocks += statement[-1].upper() != "END"
        statement.append(token)
    if blocks:
        yield from _statements(statement[:-1], bodies=False)


def _is_routine(tokens: list[str]) -> bool:
    """Say whether a statement creates something whose body is stored, and not run."""
    words = [token[:12].upper() for token in tokens[:10]]
    kind = next((word for word in words if word in _ROUTINES or word in _HOLDERS), "")
    return words[:1] == ["CREATE"] and kind in _ROUTINES


class _Statement:
    def __init__(self, footprint: Footprint, tokens: list[str], depth: int) -> None:
        self.footprint, self.tokens, self.depth = footprint, tokens, depth
        self.words = [token.upper() for token in tokens]
        self.first = next((word for word in self.words if word != "("), "")

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def name(self, at: int, most: int = 1) -> str:
        """Return `most` names from `at` on, as written, without keywords such as IF EXISTS."""
        text = ""
        for token in self.tokens[at : at + 12]:
            joined = token in ".]" or text.endswith((".", "[", "#"))
            if token.upper() in _NAMELESS and not joined:
                continue
            if not joined and (most == 0 or token in "(),=" or token.upper() == "WHERE"):
                break
            most -= not joined
            text += token if joined else " " + token
        return shown(text.strip())

    def judge(self) -> None:
        first, words, footprint = self.first, self.words, self.footprint
        if first == "EXPLAIN" and not {"ANALYZE", "ANALYSE"}.intersection(words[:12]):
            return
        if first == "CREATE" and _is_routine(self.tokens):
            footprint.does("unknown" if ";" in words else "write")
            return
        self.destruction()
        if first in _QUERIES or first == "EXPLAIN":
            self.query()
        elif first in ("DO", "EXEC", "EXECUTE", "PREPARE", "CALL") or "EXECUTE" in words[:40]:
            self.dynamic()
        elif first in _WRITES:
            self.write()
        elif first in ("DELETE", "DROP"):
            footprint.does("read" if footprint.effect == "destroy" else "unknown")
        elif not self.only_reads():
            footprint.complete = False
            if footprint.effect != "destroy":
                message = f"what {shown(self.tokens[0], 40)} does is not known"
                footprint.doubts("sql.unknown", message)
        if not _REACH_OUT.isdisjoint(words) or words[:2] == ["VACUUM", "INTO"]:
            footprint.complete = False

    def changes(self) -> None:
        """Record an ordinary change to the database."""
        self.footprint.effect = worst(self.footprint.effect, "write")

    def only_reads(self) -> bool:
        first, words = self.first, self.words
        if first == "PRAGMA":
            return self.word(1) in _READING_PRAGMAS
        if first in ("BEGIN", "START", "END", "GO", "USE", "PRINT", "COMMIT"):
            return len(words) <= 2 and self.word(1) not in ("SLAVE", "REPLICA")
        return first in _READS or re.fullmatch(_SHOWING, self.tokens[0]) is not None

    def write(self) -> None:
        self.changes()
        self.footprint.does("unknown" if "PROGRAM" in self.words else "read")
        for at, word in enumerate(self.words):
            if self.word(at + 1).startswith("'") and self.first in ("COPY", "LOAD", "VACUUM"):
                path = self.tokens[at + 1].strip("'")
                if word in ("TO", "INTO", "FROM", "INFILE"):
                    self.footprint.touches(Target(path, "write" if word[-1] == "O" else "read"))

    def query(self) -> None:
        footprint, words = self.footprint, self.words
        if words.count("(") != words.count(")") or (
            words[-1] in _OPEN_ENDS and words[-2:-1] != ["."]
        ):
            footprint.doubts("sql.syntax", "cannot be read in full: the statement is not whole")
        for at, word in enumerate(self.words):
            following = self.word(at + 1)
            if word in ("INTO", "INSERT", "CREATE", "ALTER", "GRANT", "MERGE") and following != "(":
                self.changes()
            elif word in ("OUTFILE", "DUMPFILE") and following.startswith("'"):
                footprint.touches(Target(self.tokens[at + 1].strip("'"), "write"))
            elif word in _STARTS_ANOTHER or word[0] == "$" != word:
                footprint.does("unknown")  # a reference, or a string that not every database knows
            elif following == "(" and (word[0].isalpha() or word[0] in '_"`'):
                is_own = self.word(at - 1) == "." and self.word(at - 2) not in (
                    "PG_CATALOG",
                    "SAFE",
                )
                is_alias = self.word(at - 1) in ("AS", "WITH", "RECURSIVE", "INTO")
                if (is_own or not _is_pure(self.tokens[at])) and not (
                    is_alias or self.is_named(at)
                ):
                    self.function(at)

    def is_named(self, at: int) -> bool:
        """Say whether `t(a, b)` names a table and its columns: after a subquery, or in a WITH."""
        end = at + 2
        while end < at + 200 and self.word(end + 1) == ",":
            end += 2
        if self.word(end + 1) != ")" or not self.word(end).isidentifier():
            return False
        if (self.word(end + 2), self.word(end + 3)) == ("AS", "("):
            return True
        # In `SELECT DISTINCT ON (a) f(b)` and `TOP (1) f(b)`, it is a function.
        before = self.words[max(at - 200, 0) : at]
        return before[-1:] == [")"] and "FROM" in before and {"ON", "TOP"}.isdisjoint(before)

    def function(self, at: int) -> None:
        name = self.tokens[at]
        verbs = split_words(name[:80])
        if {"terminate", "cancel"}.intersection(verbs) and verbs[0] == "pg":
            self.footprint.loses("sql.kill", f"ends other sessions with {shown(name)}")
        elif {"drop", "purge", "unlink"}.intersection(verbs) or (
            self.first != "SELECT" and DESTROYS.intersection(verbs)
        ):
            self.footprint.loses("sql.drop", f"removes data with {shown(name)}", _BACKUP)
        else:
            self.footprint.doubts("sql.unknown", f"what {shown(name, 40)}() does is not known")

    def dynamic(self) -> None:
        """Judge a statement that runs a procedure, or SQL that it holds as text."""
        self.footprint.doubts(
            "sql.unknown", f"{shown(self.first, 40)} runs code that may do anything"
        )
        if self.first in ("CALL", "EXEC", "EXECUTE") and len(self.words) > 1:
            self.function(3 if self.word(2) == "." and self.word(3) else 1)
        for token in self.tokens if self.depth < _MAX_DEPTH else ():
            if token[0] in "'$" and len(token) > 4:
                quote = token[: token.find("$", 1) + 1] if token[0] == "$" else "'"
                body = token.removeprefix(quote).removesuffix(quote)
                inner = Footprint()
                _script(inner, body.replace("''", "'") if quote == "'" else body, self.depth + 1)
                if inner.effect == "destroy":
                    self.footprint.include(inner)

    def destruction(self) -> None:
        """Report each destroying verb, wherever it stands: in a CTE, a block or an ALTER."""
        loses, first = self.footprint.loses, self.first
        if first in ("GRANT", "SHOW") or (first == "ANALYZE" and "HISTOGRAM" in self.words):
            return
        filtered = self.filtered() if "DELETE" in self.words or "UPDATE" in self.words else set()
        merges = "MERGE" in self.words
        for at, word in enumerate(self.words):
            if word not in ("DROP", "DELETE", "UPDATE", "TRUNCATE", "OVERWRITE", "REPLACE"):
                continue
            before, after = self.word(at - 1), self.word(at + 1)
            if before == "ON" and after in _KEY_ACTIONS:
                continue
            if word == "REPLACE":
                kind = at + 1 + (after in _TABLE_KINDS)
                if (at == 0 or (first, before) == ("CREATE", "OR")) and self.word(kind) in _STORES:
                    loses("sql.overwrite", f"replaces {self.name(kind, 2)}", _BACKUP)
            elif after in (",", "=", ")") or first == "REVOKE" or before == ".":
                continue
            elif word == "DROP":
                if after not in _PROPERTIES and before != "COMMIT":
                    loses("sql.drop", f"drops {self.dropped(at)}", _BACKUP)
            elif after == "(" or (before in _NO_STATEMENT and (first, before) not in _LEAD_INS):
                continue
            elif word == "TRUNCATE":
                if (first, before) != ("CREATE", "("):  # there it names a column
                    loses("sql.truncate", f"deletes every row of {self.name(at + 1)}", _BACKUP)
            elif word == "OVERWRITE":
                loses("sql.overwrite", f"overwrites {self.name(at + 1)}", _BACKUP)
            else:
                self.change(at, at in filtered or (merges and before == "THEN"))
        self.administration()

    def dropped(self, at: int) -> str:
        """Return what the DROP at `at` names: "table a, b", or "column c of t"."""
        at += self.word(at + 1) == "("
        what = (
            "table " + self.name(at + 1) if self.word(at + 1) == "TABLE" else self.name(at + 1, 2)
        )
        if self.first == "ALTER":
            return f"{what} of {self.name(2)}"
        more = [after for after in range(at, at + 40) if self.word(after) == ","]
        return ", ".join([what, *(self.name(comma + 1) for comma in more if self.first == "DROP")])

    def change(self, at: int, filtered: bool) -> None:
        """Report a DELETE or an UPDATE."""
        table = self.name(1 if self.first in ("MERGE", "ALTER") else at + 1)
        loses = self.footprint.loses
        if self.words[at] == "UPDATE":
            if self.first in ("CREATE", "ALTER") and not filtered and "SET" not in self.words[:40]:
                return
            self.changes()
            if not filtered:
                loses("sql.update_all", f"overwrites every row of {table}", "Add a WHERE.")
        elif self.word(at + 1) in ("DATABASE", "TABLE") and self.word(at + 2):
            loses("sql.drop", f"drops {self.name(at + 2)}", _BACKUP)
        elif self.word(at - 1) == "COMMIT" or self.first == "CREATE":
            return
        elif filtered:
            loses("sql.delete", f"deletes rows of {table}", _BACKUP)
        else:
            loses("sql.delete_all", f"deletes every row of {table}", "Add a WHERE.")

    def filtered(self) -> set[int]:
        """Return where the DELETEs and UPDATEs stand that have a WHERE of their own."""
        found: set[int] = set()
        waiting = [-1]  # the verb at each depth of brackets
        for at, word in enumerate(self.words):
            if word == "(":
                waiting.append(-1)
            elif word == ")" and len(waiting) > 1:
                waiting.pop()
            elif word in ("DELETE", "UPDATE", "SELECT"):
                waiting[-1] = at
            elif word == "LIMIT" or (word == "WHERE" and not self.always_true(at + 1)):
                found.add(waiting[-1])
        return found

    def always_true(self, at: int) -> bool:
        """Say whether a condition is just `TRUE`, `1` or `1 = 1`."""
        left = self.word(at)
        length = 3 if self.word(at + 1) == "=" and self.word(at + 2) == left else 1
        is_all = self.word(at + length) in ("", ")", "OR", "RETURNING")
        return is_all and (length == 3 or left in ("TRUE", "1"))

    def administration(self) -> None:
        first, loses = self.first, self.footprint.loses
        text = "" if first in _QUERIES or first in _WRITES else self.name(0, 4)
        if first in ("KILL", "SHUTDOWN") or (
            self.word(first == "ALTER") == "SYSTEM" and _ENDS.intersection(self.words[:3])
        ):
            loses("sql.kill", f"ends a session or the server: {text}")
        elif first in ("RESTORE", "FLASHBACK") and self.word(1) not in ("VERIFYONLY", "HEADERONLY"):
            loses("sql.overwrite", f"replaces the present data: {text}", _BACKUP)
        elif first == "ALTER" and any(pair in _CLEARING for pair in pairwise(self.words)):
            loses("sql.drop", f"removes data from {self.name(2)}", _BACKUP)
        elif first == "REVOKE":
            loses("sql.revoke", f"takes rights away: {text}", "Check who still needs them.")
        elif first in ("PURGE", "REMOVE", "UNINSTALL") or (
            first == "RESET" and self.word(1) in _LOGS
        ):
            loses("sql.drop", f"removes data: {text}", _BACKUP)
