"""Writes src/protocol/secrets/letters.txt: how surprising each letter is after any two others, in text by people.

usage: python letters.py WORD_LIST... > letters.txt

Half of the weight goes to the words in the source of Python's standard library, which has the abbreviations of the
trade. The word lists share the other half. The committed table is from Python 3.11 and from Debian 12's wamerican,
wngerman, wfrench, wspanish, witalian, wportuguese, wdutch, wswedish and wpolish.
"""

import math
import re
import sys
import sysconfig
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

LETTERS = "_abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# One odd letter must not make a key of a word.
DEAREST_BITS = 12
# How many letters the counts stand for, and how many of them a shorter context is worth.
SAMPLE, PRIOR = 1_000_000, 30


def library_words() -> dict[str, float]:
    """Each word of at least two files, weighted by the root of their number. Encoded data is in one file alone."""
    files: Counter[str] = Counter()
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if not {"site-packages", "test"} & set(path.parts):
            files.update({word.lower() for word in WORD.findall(path.read_text(errors="replace"))})
    return {word: math.sqrt(count) for word, count in files.items() if count > 1}


def listed_words(path: str) -> dict[str, float]:
    plain = unicodedata.normalize("NFKD", Path(path).read_text(errors="replace").lower()).encode("ascii", "ignore")
    words = plain.decode().split()
    return dict.fromkeys(filter(str.isalpha, words[:: 1 + len(words) // 100_000]), 1.0)


def triples(sources: Iterable[tuple[Mapping[str, float], float]]) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for words, share in sources:
        scale = share * SAMPLE / sum(weight * (len(word) + 1) for word, weight in words.items())
        for word, weight in words.items():
            padded = f"__{word}_"
            for at in range(len(word) + 1):
                counts[padded[at : at + 3]] += weight * scale
    return counts


def chances(counts: list[float], fallback: list[float]) -> list[float]:
    total = sum(counts) + PRIOR
    return [(count + PRIOR * chance) / total for count, chance in zip(counts, fallback, strict=True)]


def main() -> None:
    lists = sys.argv[1:]
    counts = triples([(library_words(), 0.5), *((listed_words(path), 0.5 / len(lists)) for path in lists)])
    even = [1 / len(LETTERS)] * len(LETTERS)
    for first, second in product(LETTERS, repeat=2):
        after_one = chances([sum(counts[a + second + c] for a in LETTERS) for c in LETTERS], even)
        after_two = chances([counts[first + second + c] for c in LETTERS], after_one)
        print("".join(DIGITS[round(2 * min(-math.log2(chance), DEAREST_BITS))] for chance in after_two))


if __name__ == "__main__":
    main()
