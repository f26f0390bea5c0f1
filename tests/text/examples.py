"""Small treebanks of running text."""

from skseq import Word
from skseq.datasets import load_sample

CONTRACTIONS = {"del": ("de", "el"), "al": ("a", "el")}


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
