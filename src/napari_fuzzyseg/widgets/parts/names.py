"""Shortens long names so that what tells them apart stays in sight."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import groupby

_LISTED = 23  # characters that a list in a narrow dock has room for
_TAIL = 10  # characters that napari's layer list leaves of a name's end
_WORD = re.compile(r"[\W_]*[^\W_]{1,12}(?: \()?|[\W_]+")  # with the signs around it
_SIGNS = " _-.,:("

Words = tuple[str, ...]


class Names:
    """Names that are seen together. Their telling words are the branches in a trie of them."""

    def __init__(self, names: Iterable[str], room: int = _LISTED) -> None:
        self._names, self._room = list(names), room

    def short(self, name: str) -> str:
        """Keep the telling words, and those at the start and at the end for which there is room."""
        if len(name) <= self._room:
            return name
        words = _words(name)
        kept, places = self._telling(words), range(len(words))
        half_full = (self._room + len(_joined(words, kept))) / 2
        for order, limit in ((places, half_full), (places[::-1], self._room)):
            for at in order:
                if at not in kept and len(_joined(words, kept | {at})) > limit:
                    break
                kept.add(at)
        return _joined(words, kept)

    def telling_words(self, name: str) -> list[str]:
        words = _words(name)
        return [words[at].strip(_SIGNS) for at in sorted(self._telling(words))]

    def _telling(self, words: Words) -> set[int]:
        return {at for at in range(len(words)) if len(self._followers[words[:at]]) > 1}

    @cached_property
    def _followers(self) -> dict[Words, set[Words]]:
        followers = defaultdict(set)
        for words in map(_words, self._names):
            for at in range(len(words) + 1):
                followers[words[:at]].add(words[at : at + 1])
        return followers


def telling_end(name: str, others: Collection[str]) -> str:
    """Return what to add to a name that ends like another: the layer list cuts out the middle."""
    alike = [other for other in others if other[-_TAIL:] == name[-_TAIL:]]
    words = Names([name, *alike]).telling_words(name)
    return f": {' '.join(words)}" if words else ""


def _words(name: str) -> Words:
    return tuple(_WORD.findall(name))


def _joined(words: Words, kept: set[int]) -> str:
    runs = groupby(enumerate(words), lambda each: each[0] in kept)
    return "".join(
        "".join(word for _, word in run).lstrip(_SIGNS) if is_kept else "…" for is_kept, run in runs
    )
