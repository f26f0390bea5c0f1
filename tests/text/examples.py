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
