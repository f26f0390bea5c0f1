"""The tagged corpora of the benchmarks, each as X_train, y_train, X_test, y_test."""

from functools import partial

from harness import DATA

from skseq.datasets import read_conll, read_conllu, read_tagged


def _treebank(name: str, tag: str = "upos", train: str = "train") -> tuple:
    files = (DATA / f"{name}-ud-{split}.conllu.gz" for split in (train, "test"))
    return tuple(part for file in files for part in read_conllu(file, tag=tag))


def _columns(train: str, test: str) -> tuple:
    return tuple(part for name in (train, test) for part in read_conll(DATA / name))


def _chunks_with_parts_of_speech() -> tuple:
    files = (DATA / f"conll2000.{split}.gz" for split in ("train", "test"))
    return tuple(part for file in files for part in read_conll(file, token_column=(0, 1)))


def _brown() -> tuple:
    X, y = read_tagged(DATA / "brown.tagged.gz")
    X_test, y_test = X[9::10], y[9::10]
    del X[9::10], y[9::10]
    return X, y, X_test, y_test


READERS = {
    "English UPOS": partial(_treebank, "en_ewt"),
    "English XPOS": partial(_treebank, "en_ewt", "xpos"),
    "Spanish UPOS": partial(_treebank, "es_ancora", train="dev"),
    "Chinese UPOS": partial(_treebank, "zh_gsdsimp", train="dev"),
    "Turkish UPOS": partial(_treebank, "tr_imst"),
    "Vietnamese UPOS": partial(_treebank, "vi_vtb"),
    "Turkish UPOS+FEATS": partial(_treebank, "tr_imst", "upos+feats"),
    "Brown": _brown,
    "Spanish entities": partial(_columns, "conll2002-esp.train.gz", "conll2002-esp.testb.gz"),
    "English chunks": partial(_columns, "conll2000.train.gz", "conll2000.test.gz"),
    "English chunks from words and POS": _chunks_with_parts_of_speech,
}


def load(name: str) -> tuple:
    return READERS[name]()
