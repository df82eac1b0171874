"""The words of a column's texts."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_silvic._inputs.columns import Column, is_missing
from sklearn_silvic._inputs.value_counts import plain
from sklearn_silvic._types import Floats

LEAST_ROWS = 5  # that have a word, for a model to store it
_LONGEST_WORD = 40
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+)"
)


class _Separators(dict[int, str]):
    """A table for `str.translate` that leaves only spaces between words."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        # A mark belongs to its letter, as vowels do in Indian scripts. An emoji is a word.
        is_inside = category[0] in "LMN" and not 0xFE00 <= code <= 0xFE0F
        kept = character if is_inside else f" {character} " if category == "So" else " "
        return self.setdefault(code, kept)


_SEPARATORS = _Separators()


def split(text: str) -> list[str]:
    """Ignore case. Without spaces, each character and each two neighbours count as a word."""
    if text.isascii():
        return text.lower().translate(_SEPARATORS).split()
    text = unicodedata.normalize("NFKC", text).casefold().translate(_SEPARATORS)
    pieces = _UNSPACED.split(text)
    runs = pieces[1::2]
    neighbours = (run[i : i + 2] for run in runs for i in range(len(run) - 1))
    return [*" ".join(pieces[::2]).split(), *chain(*runs), *neighbours]


def _flags(indices: Any, ends: Any, n_words: int) -> Any:
    flags = sparse.csr_array((np.ones(len(indices), bool), indices, ends), (len(ends) - 1, n_words))
    flags.sum_duplicates()
    return flags


@dataclass(frozen=True)
class Bag:
    """Which words each row has."""

    words: Sequence[str]
    flags: Any  # sparse, of shape (rows, words)
    lengths: Floats  # in words, or NaN for a missing text

    @classmethod
    def of(cls, column: Column) -> "Bag":
        values, positions = column.factorized
        numbers: dict[str, int] = defaultdict(count().__next__)
        indices, ends, lengths = array("i"), array("q", [0]), []
        for value in (*values, None):  # the last is for the position -1
            is_absent = type(value) is not str and is_missing(value)
            words = [] if is_absent else split(str(plain(value)))
            indices.extend(map(numbers.__getitem__, words))
            ends.append(len(indices))
            lengths.append(len(words) or np.nan)
        flags = _flags(np.asarray(indices), np.asarray(ends), len(numbers))
        return cls(list(numbers), flags[positions], np.array(lengths)[positions])

    @classmethod
    def stack(cls, bags: Sequence["Bag"]) -> "Bag":
        """Return one bag's rows after another's."""
        if len(bags) == 1:
            return bags[0]
        numbers = dict(zip(dict.fromkeys(chain(*(bag.words for bag in bags))), count()))
        parts = [
            sparse.csr_array((0, len(numbers)), dtype=bool),
            *(own.over(numbers) for own in bags),
        ]
        lengths = np.concatenate([np.empty(0), *(bag.lengths for bag in bags)])
        return cls(list(numbers), sparse.vstack(parts, "csr"), lengths)

    def take(self, rows: NDArray[Any]) -> "Bag":
        return Bag(self.words, self.flags[rows], self.lengths[rows])

    def over(self, numbers: Mapping[str, int]) -> Any:
        """Return the flags of just these words, in the columns that they are mapped to."""
        places = np.array([numbers.get(word, -1) for word in self.words], np.int32)
        indices = places[self.flags.indices]
        ends = np.append(0, np.cumsum(indices >= 0))[self.flags.indptr]
        return _flags(indices[indices >= 0], ends, len(numbers))

    def count(self) -> Counter[str]:
        """Return how many rows have each word."""
        counts = np.bincount(self.flags.indices, minlength=len(self.words))
        return Counter(dict(zip(self.words, counts.tolist(), strict=True)))


def most_common(counts: Counter[str], least_rows: int, n_texts: int, limit: int) -> tuple[str, ...]:
    """A word that is in every text tells nothing."""
    least = max(least_rows, LEAST_ROWS)
    ranked = sorted(
        (-n, word)
        for word, n in counts.items()
        if least <= n < n_texts and len(word) <= _LONGEST_WORD
    )
    return tuple(word for _, word in ranked[:limit])
