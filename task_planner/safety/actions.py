"""What is known of an action before its parameters are seen."""

from ..base.hints import TYPE_CHECKING, Any
from ..base.words import split_words, word_set
from ..readers.words import word_table
from .names import Vocabulary, pays_or_sends
from .parts import Layout
from .places import Places
from .policy import Policy

if TYPE_CHECKING:
    from ..schema.tools import Tool

# An action with only these words in its name does to its paths what the name says, and no more.
_FILE_VERBS = word_set(
    "append apply copy create delete edit insert make mkdir move remove rename replace save write"
)
_FILE_NOUNS = word_set("dir directories directory editor file files folder folders fs patch path")
_FILLERS = word_set("based filesystem multi new notebook str text to tool")
# The built-in tools of coding agents, whose names are bare verbs.
_BUILT_IN = word_set("write edit multiedit notebookedit replace create delete")
# Pairs of words in a name that need a look, each with the verdict that such a command gets.
_CAUTIONS = word_table(
    approval="approve_plan plan_approve resolve_step",
    publish="""cargo_publish docker_push gem_push npm_publish package_publish pnpm_publish
        poetry_publish publish_crate publish_npm publish_package publish_pypi pypi_publish
        pypi_upload twine_upload upload_pypi uv_publish yarn_publish""",
)


class Action:
    """An action under one policy."""

    def __init__(
        self, name: str, tool: "Tool | None", policy: Policy, vocabulary: Vocabulary, places: Places
    ) -> None:
        self.name, self.tool, self.policy = name, tool, policy
        self.vocabulary, self.places = vocabulary, places
        self.words = words = split_words(name)
        self.refusal = policy.refusal(name)
        named = vocabulary.effect(words)
        self.layout = Layout(words, named, policy.kinds.get(name, {}))
        stated = policy.effects.get(name)
        if stated is None and tool and not vocabulary.is_listed(words):
            stated = tool.effect if tool.effect != "unknown" else None
            named = "write" if tool.effect == "unknown" and named == "read" else named
        self.effect = stated or named
        self.is_stated = stated is not None
        self.is_declared_dangerous = stated == "destroy" != named
        self.sends = self.effect != "read" and pays_or_sends(words)
        self.posts = self.effect != "read" and not {"post", "put", "patch"}.isdisjoint(words)
        self.is_file_tool = "".join(words) in _BUILT_IN or (
            not _FILE_NOUNS.isdisjoint(words) and {*words} <= _FILE_VERBS | _FILE_NOUNS | _FILLERS
        )
        pair = "_".join([word for word in words if word not in ("to", "tool")][-2:])
        self.caution = _CAUTIONS.get(pair) if self.effect != "read" else None
        # Whatever its name says calls for no finding, and for no look at the parameters.
        is_code = self.layout.runs_files or self.layout.edits
        warns = self.effect == "destroy" or self.refusal or self.caution
        self.is_calm = not (warns or self.sends or self.posts or is_code)

    def filled(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """A tool's default counts as if it were written out."""
        return self.tool.filled(parameters) if self.tool else parameters
