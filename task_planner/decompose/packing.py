"""Measuring files against the bounds, and packing them into leaves that keep them."""

import heapq
import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .config import DecompositionConfig


def index_of(groups: Iterable[list[str]]) -> dict[str, int]:
    """Map each file to the position of its group."""
    return {file: index for index, files in enumerate(groups) for file in files}


class Sizes(NamedTuple):
    """The tokens of each file, and the bounds that they are held against."""

    tokens: Mapping[str, int]
    config: DecompositionConfig

    def total(self, files: Iterable[str]) -> int:
        return sum(map(self.tokens.__getitem__, files))

    def share(self, tokens: int, count: int) -> float:
        """Return how many leaves that much would fill, by the tighter bound."""
        config = self.config
        return max(tokens / config.max_tokens_per_subplan, count / config.max_files_per_subplan)

    def load(self, files: Collection[str]) -> float:
        return self.share(self.total(files), len(files))

    def fits(self, files: Collection[str]) -> bool:
        return self.load(files) <= 1


class Packer:
    """Leaves that are being filled. None ever passes a bound."""

    def __init__(self, sizes: Sizes) -> None:
        self.leaf_of: dict[str, int] = {}
        self._sizes = sizes
        self._files: list[list[str]] = []
        self._tokens: list[int] = []
        self._emptiest: list[tuple[float, int]] = []  # a heap, whose loads may be out of date

    def leaves(self) -> list[list[str]]:
        return [files for files in self._files if files]

    def reserve(self, files: Collection[str]) -> None:
        """Have as many leaves open as these files need at the least."""
        for _ in range(math.ceil(self._sizes.load(files)) - len(self._files)):
            self._open()

    def add(self, files: list[str], near: Iterable[str] = ()) -> None:
        """Keep files together: with the first of `near` that has room, or in the emptiest leaf."""
        tokens = self._sizes.total(files)
        for leaf in self._candidates(near):
            if self._load(leaf, tokens, len(files)) <= 1:
                break
        else:
            leaf = self._open()
        self._files[leaf] += files
        self._tokens[leaf] += tokens
        self.leaf_of.update(dict.fromkeys(files, leaf))

    def _candidates(self, near: Iterable[str]) -> Iterable[int]:
        yield from (self.leaf_of[file] for file in near if file in self.leaf_of)
        while self._emptiest:
            load, leaf = self._emptiest[0]
            if load == self._load(leaf):
                yield leaf
                return
            heapq.heapreplace(self._emptiest, (self._load(leaf), leaf))

    def _load(self, leaf: int, more_tokens: int = 0, more_files: int = 0) -> float:
        tokens, count = self._tokens[leaf], len(self._files[leaf])
        return self._sizes.share(tokens + more_tokens, count + more_files)

    def _open(self) -> int:
        leaf = len(self._files)
        self._files.append([])
        self._tokens.append(0)
        heapq.heappush(self._emptiest, (0, leaf))
        return leaf
