"""Part of the Spanish sample: as tokens, as lines and as running text."""

from skseq import Word
from skseq.datasets import load_sample

X, y = (part[:150] for part in load_sample("es"))
LINES = "".join(" ".join(words) + "\n" for words in X)


def as_text(words, tags):
    text, found = "", []
    for word, tag in zip(words, tags):
        text += " " * (bool(text) and word not in ",.?!")
        found.append(Word(word, tag, len(text), len(text) + len(word)))
        text += word
    return text, [found]


TEXTS, WORDS = map(list, zip(*map(as_text, X, y)))
