"""The small corpora that come with the package."""

from importlib.resources import files

from skseq._validation import check_choice
from skseq.datasets._lines import read_tagged
from skseq.datasets._text_file import Sentences


def load_sample(language: str = "es") -> tuple[Sentences, Sentences]:
    """Load about 400 sentences with UPOS tags, for trying things out offline.

    They are model-written and model-labelled, and too few to measure a tagger by.

    Parameters
    ----------
    language : {"es", "en"}

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = load_sample("es")
    >>> X[0][:3], y[0][:3]
    (['El', 'gato', 'duerme'], ['DET', 'NOUN', 'VERB'])
    """
    check_choice("language", language, ("es", "en"))
    with (files("skseq.datasets") / "samples" / f"{language}.txt").open("rb") as file:
        return read_tagged(file)
