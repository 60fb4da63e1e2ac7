"""Columns of words as counts: of a category's one level, or of the words in free text."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy import sparse

from ranc.shared.files.engine import Cells, Words
from ranc.shared.files.spelling import fold, number_text, value_key

VOCABULARY = 50_000
"""A text column keeps this many words, the most widespread first."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where a character stands for a word
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents and Indic vowel signs, which \w leaves out
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")


def tokens(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def word_count(text: str) -> int:
    """How many words a reader would see: a code such as `AB-12-X` is one."""
    return len(text.split()) + len(re.findall(f"[{_UNSPACED}]", text)) // 3


def as_words(cells: Cells) -> Words:
    if isinstance(cells, Words):
        return cells
    values, codes = np.unique(cells, return_inverse=True)
    return Words(codes, ["" if value != value else number_text(value) for value in values.tolist()])


def categories(words: Words) -> list[str]:
    """The categories in a column, sorted."""
    return sorted({value_key(level) for level in words.levels if level})


def vocabulary(words: Words) -> list[str]:
    """The words that are in at least two rows, sorted. A word in one row could only identify that record."""
    rows: Counter[str] = Counter()
    for level, count in zip(words.levels, words.counts().tolist(), strict=True):
        found = set(tokens(level))
        rows.update(found if count == 1 else dict.fromkeys(found, count))
    shared = sorted((word for word, count in rows.items() if count > 1), key=lambda word: (-rows[word], word))
    return sorted(shared[:VOCABULARY])


def count_terms(words: Words, position: Mapping[str, int], is_text: bool) -> "sparse.csr_array[np.float64]":
    """Rows x known terms. A gap or an unknown term counts nowhere."""
    found: list[int] = []
    starts = [0]
    for level in words.levels:
        found.extend(position[term] for term in (tokens(level) if is_text else [value_key(level)]) if term in position)
        starts.append(len(found))
    parts = np.ones(len(found)), np.array(found, np.int32), np.array(starts, np.int32)
    counts = sparse.csr_array(parts, shape=(len(words.levels), len(position)))
    counts.sum_duplicates()
    return counts[words.codes.astype(np.intp)]
