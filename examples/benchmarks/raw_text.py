"""Raw text to tags: speed beside UDPipe 1 (``pip install ufal.udpipe``), and accuracy.

UDPipe trains for minutes. Set SKSEQ_UDPIPE to a folder to keep its model and time between runs.
"""

import gzip
import json
import os
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

from harness import DATA, Row, race, timed_row

from skseq import TextTagger
from skseq.datasets import read_paragraphs

HEADER = "corpus", "words", "sentences", "UPOS"
# Each treebank, and the part of it to train on.
TREEBANKS = {
    "English": ("en_ewt", "train"),
    "Spanish": ("es_ancora", "dev"),
    "Turkish": ("tr_imst", "train"),
    "Vietnamese": ("vi_vtb", "train"),
    "Chinese": ("zh_gsdsimp", "dev"),
}


def conllu(n_sentences: int | None) -> str:
    """The start of the Vietnamese training file, which has 20,000 tokens in all."""
    text = gzip.decompress((DATA / "vi_vtb-ud-train.conllu.gz").read_bytes()).decode()
    return "\n\n".join(text.strip().split("\n\n")[:n_sentences]) + "\n\n"


@cache
def fit_udpipe(n_sentences: int | None) -> tuple[Any, float]:
    """UDPipe's tokenizer and tagger, for UPOS alone. It is too slow to time twice."""
    from ufal import udpipe

    with tempfile.TemporaryDirectory() as scratch:
        model = Path(os.environ.get("SKSEQ_UDPIPE", scratch), f"vi-{n_sentences or 'all'}.udpipe")
        if not (timing := model.with_suffix(".json")).exists():
            reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
            reader.setText(conllu(n_sentences))
            while reader.nextSentence(sentence := udpipe.Sentence()):
                sentences.append(sentence)
            only_upos = ";".join(
                f"{verb}_{column}=0"
                for verb in ("use", "provide")
                for column in ("lemma", "xpostag", "feats")
            )
            start, error = time.process_time(), udpipe.ProcessingError()
            trained = udpipe.Trainer.train(
                "morphodita_parsito", sentences, udpipe.Sentences(), "", only_upos, "none", error
            )
            seconds = time.process_time() - start
            if error.occurred():
                raise RuntimeError(f"UDPipe could not train: {error.message}")
            model.write_bytes(bytes(trained))
            timing.write_text(json.dumps(seconds))
        return udpipe.Model.load(str(model)), json.loads(timing.read_text())


def tag_with_udpipe(model: Any, texts: list[str]) -> list[Any]:
    """UDPipe's words stay in C++, which spares it the Python objects that skseq makes."""
    from ufal import udpipe

    tokenizer, sentences = model.newTokenizer("ranges"), []
    for text in texts:
        tokenizer.setText(text)
        while tokenizer.nextSentence(sentence := udpipe.Sentence()):
            model.tag(sentence, model.DEFAULT)
            sentences.append(sentence)
    return sentences


def rows(n_jobs: int, wanted: Collection[str], n_sentences: int | None = None) -> Iterator[Row]:
    """Neither side uses a second thread."""
    texts, y = read_paragraphs(StringIO(conllu(n_sentences)))
    (peer, peer_seconds), ours = fit_udpipe(n_sentences), TextTagger().fit(texts, y)
    if "R1" in wanted:
        (seconds,) = race(lambda: TextTagger().fit(texts, y))
        yield timed_row("R1", "Fit on raw text, Vietnamese", "UDPipe 1", peer_seconds, seconds, 100)
    if "R2" in wanted:
        new, _ = read_paragraphs(DATA / "vi_vtb-ud-dev.conllu.gz")
        times = race(lambda: tag_with_udpipe(peer, new), lambda: ours.predict(new))
        yield timed_row("R2", "Tag raw text, Vietnamese", "UDPipe 1", *times, 40)


def accuracy_rows() -> Iterator[tuple[str, ...]]:
    """F1 on the test files, by the scorer that the tests check against the shared task's."""
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from tests.text.evaluator import f1_scores

    for language, (name, train) in TREEBANKS.items():
        model = TextTagger().fit(*read_paragraphs(DATA / f"{name}-ud-{train}.conllu.gz"))
        texts, y = read_paragraphs(DATA / f"{name}-ud-test.conllu.gz")
        yield language, *(f"{f1:.2f}" for f1 in f1_scores(y, model.predict(texts)).values())
