"""Shrinking and merging beside OpenGrm, and packed models and ``token_table`` beside KenLM.

It needs what `language_models` does, and OpenGrm's programs, such as ``ngramshrink``, on the PATH.
Every model is judged by skseq's perplexity, after it has been read back from its own file.
"""

import subprocess
import tempfile
from collections.abc import Collection, Iterator
from functools import partial

from corpora import load as load_corpus
from harness import DATA, Row, fresh, race, timed_row
from language_models import Contest, load_kenlm

from skseq import LanguageModelMixture, NGramLanguageModel, load, save
from skseq.datasets import read_conllu, read_sentences

# Each size is that of some count cut-offs, and has a perplexity that shrink is to stay under.
SIZES = {(0, 0, 1): 150, (0, 3): 183, (0, 9): 231}


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def lower_row(id: str, job: str, peer: str, theirs: float, ours: float, target: float) -> Row:
    """A row for two figures of which the lower is better."""
    return Row(id, job, peer, f"{theirs:.4g}", f"{ours:.4g}", theirs / ours, target)


def lower_case(X: list[list[str]]) -> list[list[str]]:
    return [[word.lower() for word in sentence] for sentence in X]


def shrinking(c: Contest) -> Iterator[Row]:
    arpa, whole, cut = (c.text.with_name(name) for name in ("ours.arpa", "whole.fst", "cut.fst"))
    c.ours.to_arpa(arpa)
    run("ngramread", "--ARPA", arpa, whole)
    model = NGramLanguageModel.from_arpa(arpa)
    for prune, most in SIZES.items():
        counted = c.estimator().set_params(prune=prune).fit(c.train)
        size = sum(counted.n_ngrams_)
        options = "--method=relative_entropy", f"--target_number_of_ngrams={size}"
        theirs = partial(run, "ngramshrink", *options, whole, cut)
        if most == min(SIZES.values()):
            times = race(theirs, partial(model.shrink, size))
            yield c.row("M1", f"shrink to {size:,} n-grams", "ngramshrink", times, 3)
        else:
            theirs()
        run("ngramprint", "--ARPA", cut, arpa)
        job, ours = f"perplexity at {size:,} n-grams, PTB", model.shrink(size).perplexity(c.test)
        peers = {"ngramshrink": NGramLanguageModel.from_arpa(arpa), f"prune={prune}": counted}
        for peer, other in peers.items():
            perplexity = other.perplexity(c.test)
            yield lower_row("M1", job, peer, perplexity, ours, round(perplexity / most, 3))


def merging(c: Contest) -> Iterator[Row]:
    brown, _, more_brown, _ = load_corpus("Brown")
    treebank = (read_conllu(DATA / f"en_ewt-ud-{s}.conllu.gz")[0] for s in ("train", "dev", "test"))
    *texts, dev, test = map(lower_case, (brown + more_brown, *treebank))
    # OpenGrm has no way to make room for another model's words, so both sides get them in advance.
    words = list(dict.fromkeys(word for X in texts for sentence in X for word in sentence))
    members = [NGramLanguageModel(order=4, vocabulary=words).fit(X) for X in texts]
    mixture = LanguageModelMixture(members).fit(dev)
    arpas, fsts = (
        [c.text.with_name(f"{name}.{kind}") for name in "abc"] for kind in ("arpa", "fst")
    )
    for member, path in zip(members, arpas):
        member.to_arpa(path)

    def theirs() -> None:
        for arpa, fst in zip(arpas, fsts[:2]):
            # Without the second option, ngrammerge finds the file not normalised, and refuses it.
            run("ngramread", "--ARPA", "--renormalize_arpa", arpa, fst)
        weights = (f"--{name}={w}" for name, w in zip(("alpha", "beta"), mixture.weights_))
        options = "--method=model_merge", "--normalize", *weights, f"--ofile={fsts[2]}"
        run("ngrammerge", *options, *fsts[:2])
        run("ngramprint", "--ARPA", fsts[2], arpas[2])

    def ours() -> None:
        read = [NGramLanguageModel.from_arpa(path) for path in arpas[:2]]
        LanguageModelMixture(read, weights=mixture.weights_).fit([]).merge().to_arpa(c.arpa)

    job = "two ARPA files to one, Brown and English"
    yield timed_row("M2", job, "ngramread, ngrammerge, ngramprint", *race(theirs, ours), 2)
    job = "perplexity after merge, Brown and English"
    merged, other = (NGramLanguageModel.from_arpa(p).perplexity(test) for p in (c.arpa, arpas[2]))
    yield lower_row("M2", job, "the mixture", mixture.perplexity(test), merged, 0.995)
    yield lower_row("M2", job, "ngrammerge", other, merged, 0.995)


def packing(c: Contest) -> Iterator[Row]:
    arpa, trie, path = (c.text.with_name(name) for name in ("ours.arpa", "trie", "packed"))
    c.ours.to_arpa(arpa)
    run("build_binary", "-q", 8, "-b", 8, "-a", 255, "trie", arpa, trie)
    save(c.ours.shrink(bits=8), path)
    ours, score, peer = load(path, mmap_mode="r"), load_kenlm(trie).score, "kenlm's 8-bit trie"

    sizes = (file.stat().st_size / sum(ours.n_ngrams_) for file in (trie, path))
    yield lower_row("M3", "bytes per n-gram at 8 bits, PTB", peer, *sizes, 1)
    log10 = sum(score(" ".join(sentence)) for sentence in c.test)
    perplexities = 10 ** (-log10 / sum(len(s) + 1 for s in c.test)), ours.perplexity(c.test)
    theirs, change = (100 * abs(each / c.ours.perplexity(c.test) - 1) for each in perplexities)
    job = "% change in perplexity at 8 bits, PTB"
    yield lower_row("M3", job, peer, theirs, change, round(theirs / 0.1, 2))
    times = race(
        lambda X: [score(" ".join(sentence)) for sentence in X],
        ours.score_samples,
        inputs=lambda: (fresh(c.test),),
    )
    yield c.row("M3", "score_samples at 8 bits", peer, times, 2)


def token_tables(c: Contest) -> Iterator[Row]:
    full_scores = c.theirs.full_scores
    times = race(
        lambda X: [row for sentence in X for row in full_scores(" ".join(sentence))],
        c.ours.token_table,
        inputs=lambda: (fresh(c.test),),
    )
    yield c.row("M4", "token_table", "kenlm full_scores", times, 3)


def cut_off_rows() -> Iterator[tuple[str, ...]]:
    """The table of docs/mixing-and-pruning.md, which sets ``prune`` against ``shrink``."""
    ptb = [read_sentences(DATA / f"ptb.{split}.txt.gz") for split in ("train", "valid")]
    turkish, english = (
        [read_conllu(DATA / f"{name}-ud-{split}.conllu.gz")[0] for split in ("train", "dev")]
        for name in ("tr_imst", "en_ewt")
    )
    letters = [[list(" ".join(sentence)) for sentence in X] for X in english]
    for name, order, texts, cut_offs in [
        ("Penn Treebank", 5, ptb, [(0, 0, 1), (0, 1), (0, 3), (0, 20)]),
        ("Brown", 4, load_corpus("Brown")[::2], [(0, 0, 1), (0, 3)]),
        ("Turkish IMST", 3, turkish, [(0, 1)]),
        ("English EWT's characters", 8, letters, [(0, 1), (0, 20)]),
    ]:
        train, dev = map(lower_case, texts)
        whole = NGramLanguageModel(order=order).fit(train)
        for prune in cut_offs:
            counted = NGramLanguageModel(order=order, prune=prune).fit(train)
            size = sum(counted.n_ngrams_)
            figures = (f"{lm.perplexity(dev):.4g}" for lm in (whole, counted, whole.shrink(size)))
            yield (
                f"{name}, order {order}",
                str(prune),
                f"{size / sum(whole.n_ngrams_):.0%}",
                *figures,
            )


JOBS = {"M1": shrinking, "M2": merging, "M3": packing, "M4": token_tables}


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    for id in ids:
        with tempfile.TemporaryDirectory() as folder:
            yield from JOBS[id](Contest("PTB", folder, n_jobs))
