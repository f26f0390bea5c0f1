import pickle
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from skseq import NGramLanguageModel
from skseq._word import LONG_TEXT
from skseq.preprocessing import _SPLITTERS, Tokenizer, TokenNormalizer


@pytest.mark.parametrize(
    "spaced",
    [
        "¿ Qué pasó , señor ?",
        "don't l’été col·legi",
        "3.14 1,000 12:30 B2B",
        "नमस्ते दुनिया ।",
        "தமிழ் மொழி",
        "مَرْحَبًا می\u200cروم ؟",
        "שָׁלוֹם צה״ל",
        "Tiếng Việt",
        "한국어 문장",
        "👩\u200d👩\u200d👧 🇪🇸 ❤️",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_stay_whole_in_any_script_and_form(spaced, form):
    expected = unicodedata.normalize("NFC", spaced).split()
    assert Tokenizer().transform([unicodedata.normalize(form, spaced)]) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("'Hi,' he said.", "' Hi , ' he said ."),
        ("1.Then end.2", "1 . Then end . 2"),
        ("我爱Python。", "我 爱 Python 。"),
        ("コーヒーを飲む", "コーヒー を 飲 む"),
        ("\ufeffa\u200bb\u00a0c\r\n", "a b c"),
        ("", ""),
    ],
)
def test_where_words_end(text, expected):
    assert Tokenizer().transform([text]) == [expected.split()]


def test_a_character_keeps_its_marks():
    tokens = Tokenizer(unit="char", lowercase=True).transform(["E\u0301 कि ẹ́🇪🇸"])
    assert tokens == [["é", " ", "कि", " ", "ẹ́", "🇪🇸"]]


@given(st.text())
def test_nothing_visible_is_lost(text):
    def ink(text):
        return [c for c in text if not c.isspace() and unicodedata.category(c)[0] != "C"]

    composed = unicodedata.normalize("NFC", text)
    assert "".join(Tokenizer(unit="char").transform([text])[0]) == composed
    assert ink("".join(Tokenizer().transform([text])[0])) == ink(composed)


@pytest.mark.parametrize("container", [iter, tuple, np.array, pd.Series])
def test_steps_chain_on_any_container(container):
    steps = pickle.loads(pickle.dumps(clone(make_pipeline(Tokenizer(), TokenNormalizer()))))
    assert list(steps.fit_transform(container(["El 7", "Un ٣"]))) == [["el", "0"], ["un", "0"]]


def test_features_of_a_text_column_are_named_and_stay_with_their_rows():
    texts = ["el gato", "un perro ladra", "el perro"]
    frame = pd.DataFrame({"text": texts, "row": [0, 1, 2]}, index=[2, 0, 1])
    model = make_pipeline(Tokenizer(), TokenNormalizer(), NGramLanguageModel())
    expected = clone(model).fit_transform(texts)[:, 0].tolist()
    columns = ColumnTransformer([("lm", model, "text")], remainder="passthrough")
    with config_context(transform_output="pandas"):
        by_config = clone(columns).fit_transform(frame)
    for features in by_config, columns.set_output(transform="pandas").fit_transform(frame):
        assert features.sort_values("remainder__row")["lm__mean_log_prob"].tolist() == expected
    assert columns.get_feature_names_out()[1] == "lm__unknown_rate"


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("el gato", r"\[text\]"),
        (["el", None], "Text 1 of X is None"),
        ([["el", "gato"]], "already split"),
        (pd.DataFrame({"text": ["el"]}), "its column"),
    ],
)
def test_tokenizer_refuses_other_shapes(X, message):
    with pytest.raises(ValueError, match=message):
        Tokenizer().transform(X)


@pytest.mark.parametrize("step", [Tokenizer(unit="words"), TokenNormalizer(form="nfc")])
def test_bad_parameters_fail_at_fit(step):
    with pytest.raises(ValueError, match="must be one of"):
        step.fit([])


def test_normalizer_keeps_lengths_and_obeys_each_option():
    X = [["Ｆｉ", "New York", 7, "e\u0301", ""], [], ["A4"]]
    assert TokenNormalizer(form="NFKC").transform(X) == [["fi", "new york", 7, "é", ""], [], ["a0"]]
    assert TokenNormalizer(lowercase=False, digits=False, form=None).transform(X) == X
    with pytest.raises(ValueError, match="Tokenizer"):
        TokenNormalizer().transform(["raw text"])


PIECES = [*"\U0001f1ea\U0001f1f8\u0301\u0316\u0f73\u0344\u200d\u0600\uff9eaé1 .猫", "\u0301\u0316"]
RUNS = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 2, 33, 34, 35, 66, 99])))


@given(RUNS.map(lambda runs: " " * LONG_TEXT + "".join(piece * n for piece, n in runs)))
def test_long_runs_give_the_same_tokens_as_the_plain_method(text):
    for unit, split in _SPLITTERS.items():
        assert Tokenizer(unit=unit).transform([text]) == [split(unicodedata.normalize("NFC", text))]
    for form in ("NFC", "NFKC", "NFD", "NFKD"):
        normalizer = TokenNormalizer(lowercase=False, digits=False, form=form)
        assert normalizer.transform([[text]]) == [[unicodedata.normalize(form, text)]]


def test_long_runs_of_flags_and_marks_finish():
    # In quadratic time these would take many minutes, inside calls that nothing can interrupt.
    code = r"""if True:
        from skseq.preprocessing import Tokenizer
        texts = ["\U0001f1ea\U0001f1f8" * 300_000, "a" + "\u0301\u0316" * 300_000]
        for unit in ("word", "char"):
            assert list(map(len, Tokenizer(unit=unit).transform(texts))) == [300_000, 1]
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_normalizer_respells_only_the_word_of_a_token_with_columns():
    normalize = TokenNormalizer().transform
    assert normalize([[("El", "DET")], []]) == [[("el", "DET")], []]
    assert normalize([[{"pos": "DET", "word": "El"}]]) == [[{"pos": "DET", "word": "el"}]]
