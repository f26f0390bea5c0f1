"""Run `skseq compile`, then use everything, and print the kernels that had not been prepared.

It shares no code with the command, and finds the estimators and their methods by looking.
"""

import contextlib
import gc
import inspect
import io
import pickle
import sys
import warnings

import joblib
import numpy as np
import pyarrow as pa
from numba.core.dispatcher import Dispatcher
from sklearn.base import BaseEstimator, clone

import skseq
from skseq import datasets
from skseq.__main__ import main

X, y = (part[200:400] for part in datasets.load_sample("es"))
NEW = [*datasets.load_sample("en")[0][:30], ["猫", "1,5"], [word for words in X for word in words]]
SPANS = [["B-X" if tag in ("NOUN", "DET") else "O" for tag in tags] for tags in y]
MANY_TAGS = [[tag + word[-2:] for word, tag in zip(*pair)] for pair in zip(X, y)]
NUMBERS = [[len(word) for word in words] for words in X]
# They train, or need other settings than the defaults.
NOT_USES = ("fit", "partial_fit", "set_", "get_", "from_", "textbook", "parameters")


def kernels():
    found = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return [each for each in found if each.targetoptions.get("nogil")]  # Not the helpers.


def signatures():
    return {f"{k.__module__}.{k.__name__}{types}" for k in kernels() for types in k.signatures}


def training_sets(model, folder):
    """Yield the arguments of ``fit``, and new input of the same kind."""
    if isinstance(model, skseq.TextTagger):
        texts, words = datasets.read_paragraphs(f"{folder}/a.conllu")
        yield (texts, words), ["Ñandú 猫.\n\nNew text", " ".join(texts) * 15]
    elif isinstance(model, skseq.LanguageModelClassifier):
        yield (X, [tags[0] == "DET" for tags in y]), NEW
    elif isinstance(model, skseq.BaumWelchTagger):
        yield (X[:20], y[:10] + [None] * 10), NEW
    elif hasattr(model, "predict_proba") and not hasattr(model, "perplexity"):
        for tags in y, SPANS, MANY_TAGS, y[:50] + [None] * 150:
            yield (X, tags), NEW
        yield (X, y, np.arange(len(X))), NEW
        yield (X[:1], y[:1]), NEW
        yield (NUMBERS, y), NUMBERS
        yield ([list(zip(*pair)) for pair in zip(X, y)], SPANS), [[("el", "DET")]]
    else:
        yield (X,), NEW
        yield (NUMBERS,), NUMBERS


def use(model, fitted_on, new, folder, *skipped):
    values = {"X": new, "sentence": new[0], "beginning": new[0][:2], "word": new[0][0]}
    values |= {"path": f"{folder}/a.arpa", "words": new[0][:2], "n": 2}
    if getattr(model, "cache", False):
        skipped += ("merge",)
    if hasattr(model, "start"):
        values["states"] = [model.start()] * 2
    for name in dir(type(model)):
        if name.startswith(("_", *NOT_USES, *skipped)):
            continue
        with (
            contextlib.suppress(AttributeError) if name.endswith("_") else contextlib.nullcontext()
        ):
            member = getattr(model, name)
        if name.endswith("_") or not inspect.ismethod(member):
            continue
        parameters = inspect.signature(member).parameters
        if name == "score":
            member(*fitted_on[:2])
            continue
        needed = [values[key] for key, p in parameters.items() if p.default is p.empty]
        member(*needed)
        options = {"n_best": 3, "prefix": "c", "top_k": 5, "temperature": 0.5, "bos": False}
        options |= {"history": new[:3], "eos": False, "bits": 6}
        if name == "shrink":
            options["n_ngrams"] = model.n_ngrams_[0] + 50
        for key in options.keys() & parameters.keys():
            if key != "history" or getattr(model, "cache", False):
                member(*needed, **{key: options[key]})
        if "X" in parameters:
            member(new[:1], *needed[1:])


def estimators():
    for kind in (getattr(skseq, name) for name in skseq.__all__):
        if kind is skseq.LanguageModelMixture:
            members = [(str(n), skseq.NGramLanguageModel(order=n)) for n in (1, 4)]
            yield kind(members)
            if "cache" in kind(members).get_params():
                yield kind([*members, ("classes", skseq.ClassLanguageModel())], cache=True)
        elif kind is skseq.SmoothingSearchCV:
            continue  # It has the methods of whichever model it searches.
        elif inspect.isclass(kind) and issubclass(kind, BaseEstimator):
            yield kind()


def copies(model, folder):
    skseq.save(model, f"{folder}/saved")
    joblib.dump(model, f"{folder}/dumped")
    yield from (model, skseq.load(f"{folder}/saved"), pickle.loads(pickle.dumps(model)))
    yield joblib.load(f"{folder}/dumped", mmap_mode="r")


def use_the_library(folder):
    datasets.write_conllu(f"{folder}/a.conllu", X, y)
    for estimator in estimators():
        for data, new in training_sets(estimator, folder):
            model = clone(estimator).fit(*data)
            for copy in copies(model, folder):
                use(copy, data, new, folder)
                if hasattr(copy, "partial_fit") and None not in data[-1][-1:]:
                    use(copy.partial_fit(*data), data, new, folder)
    from_arpa = skseq.NGramLanguageModel.from_arpa(f"{folder}/a.arpa")
    use(from_arpa, (X,), NEW, folder, "count_matrix", "ngram_counts")
    for copy in copies(from_arpa.shrink(bits=8), folder):
        use(copy, (X,), NEW, folder, "count_matrix", "ngram_counts")
    use(skseq.BaumWelchTagger(n_states=40).fit(X[:20]), (X,), NEW, folder)
    for kind in pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()):
        column = pa.array(X, pa.list_(kind))
        skseq.HMMTagger().fit(column, pa.array(y)).predict(column[5:])
        skseq.NGramLanguageModel().fit(column).score_samples(column)
    # The second state falls so far behind that floats lose it, and then it is the only one left.
    moves = {"x": {"x": 1.0}, "y": {"y": 1.0}}
    words = {"x": {"la": 1.0}, "y": {"la": 0.01, "fin": 0.99}}
    given = skseq.HMMTagger.from_parameters({"x": 0.9, "y": 0.1}, moves, words)
    song = [["la"] * 400 + ["fin"]]
    for model in given, skseq.BaumWelchTagger(init=given.parameters()).fit(song):
        for copy in copies(model, folder):
            use(copy, (song, [["y"] * 401]), song, folder)


def use_the_command(folder):
    with open(f"{folder}/a.txt", "w", encoding="utf-8") as file:
        file.writelines(" ".join(words) + "\n" for words in X)
    lines = [
        "a.conllu a.conllu --taggers baseline,hmm,crf,crfsuite,vote",
        "train a.conllu -o m",
        "tag m a.txt",
        "tag m a.conllu",
        "score m a.conllu",
        "train a.txt -o m.arpa --model lm --order 5 --prune 0,0,1",
        "score m.arpa a.txt",
        "train a.txt -o m --model lm --order 5 --prune 0,0,1",
        "score m a.txt",
        "train a.txt -o big.arpa --model lm --order 5 --prune 0,0,1 --min-count 2 --memory 1G",
        "mix m m.arpa -o small --dev a.txt --max-ngrams 1500 --bits 8",
        "mix small -o small.arpa",
        "score small a.txt",
    ]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        assert [main(line.split()) for line in lines] == [0] * len(lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    assert main(["compile"]) == 0
    prepared = signatures()
    assert prepared
    use_the_library(sys.argv[1])
    use_the_command(sys.argv[1])
    never_run = {k.__name__ for k in kernels() if not k.signatures}
    print(*sorted(signatures() - prepared | never_run), sep="\n", end="")
