"""Small treebanks of running text."""

from itertools import product

from skseq import Word
from skseq.datasets import load_sample

CONTRACTIONS = {"del": ("de", "el"), "al": ("a", "el")}
NOUNS, VERBS = "书猫狗山水人门车马鱼花茶", "看吃喝走来去说听写读买卖"


def spanish(n_sentences=None):
    """The Spanish sample as paragraphs of five sentences, with the usual spacing."""
    sentences = list(zip(*load_sample("es")))[:n_sentences]
    texts, y = [], []
    for first in range(0, len(sentences), 5):
        text, paragraph = "", []
        for tokens, tags in sentences[first : first + 5]:
            words = []
            for token, tag in zip(tokens, tags):
                if text and token not in ",.;:?!" and text[-1] not in "¿¡":
                    text += " "
                span = len(text), len(text) + len(token)
                parts = zip(CONTRACTIONS.get(token, [token]), [tag, "DET"])
                words += [Word(*part, *span) for part in parts]
                text += token
            paragraph.append(words)
        texts.append(text)
        y.append(paragraph)
    return texts, y


def paragraphs(sentences, n_sentences=5, space=" "):
    """Texts and words from sentences such as ``Sal|del=de+el|mar|~.``, where ``~`` is no space."""
    texts, y = [], []
    for first in range(0, len(sentences), n_sentences):
        text, paragraph = "", []
        for sentence in sentences[first : first + n_sentences]:
            paragraph.append([])
            for entry in sentence.split("|"):
                token, _, words = entry.lstrip("~").partition("=")
                text += space * bool(text and entry[0] != "~") + token
                span = len(text) - len(token), len(text)
                paragraph[-1] += [Word(form, "X", *span) for form in (words or token).split("+")]
        texts.append(text)
        y.append(paragraph)
    return texts, y


def unspaced():
    """A made-up language without spaces, in which ``我们`` is two words if a noun is beside it."""
    sentences = ["我们|。"] * 20
    for word, pattern in product(NOUNS + VERBS, ["{0}|{1}|。", "{1}|{0}|。"]):
        sentences += [pattern.format(word, "我|们" if word in NOUNS else "我们")]
    texts, y = paragraphs(sentences * 2, space="")
    return texts, [[[w._replace(tag=int(w.form in NOUNS)) for w in s] for s in each] for each in y]
