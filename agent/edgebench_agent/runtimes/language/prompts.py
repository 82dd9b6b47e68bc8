"""Prompts of a chosen length that no cache holds."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Callable

# Each is one token in the usual vocabularies. They are equally long, so any tokenizer counts them about alike.
_WORDS = """the and for are but not you all any can had her was one our out day get has him his how man new now old see
two way who boy did its let put say she too use red car dog cat sun sea air big top end run set own far off low"""
# A model that is counting does not stop early, and writes whole characters, so each token can be sent at once.
ENDING = "\n1, 2, 3,"
CHAT_ENDING = "\nCount from 1 to 9999."
_PROBE_WORDS = (4, 20)


def fresh_text(words: int, ending: str = ENDING) -> str:
    """It differs from its first word on, also from run to run, because a server's cache outlives a run."""
    return "".join(f" {word}" for word in random.choices(_WORDS.split(), k=words)) + ending


def exact_tokens(length: int, tokenize: Callable[[str], list[int]]) -> list[int]:
    """The first token stays, because it may be the one that opens every text."""
    tokens = tokenize(fresh_text(length))
    tokens = tokens * -(-length // len(tokens))
    return tokens[:1] + tokens[len(tokens) - length + 1 :]


@dataclass(frozen=True)
class WordCost:
    """How a server that takes only text counts a prompt."""

    tokens_per_word: float = 1
    # The ending, and whatever the server wraps around a prompt.
    fixed_tokens: float = 0

    def words_for(self, tokens: int) -> int:
        return max(1, round((tokens - self.fixed_tokens) / self.tokens_per_word))


def learn_word_cost(count_tokens: Callable[[int], int | None]) -> WordCost:
    """From the server's count for two short prompts, given their words."""
    few, more = _PROBE_WORDS
    low, high = count_tokens(few), count_tokens(more)
    if not low or not high or high <= low:
        return WordCost()
    per_word = (high - low) / (more - few)
    return WordCost(per_word, low - few * per_word)
