import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq import CRFTagger, crf_features
from skseq._corpus import UNKNOWN, Vocabulary, offsets_of
from skseq._crf.templates import Templates
from skseq.datasets import load_sample

X, y = load_sample("es")
words = st.text(st.sampled_from("aB3 é中😀\0\ud800"), max_size=9) | st.just("long" * 30)


@given(st.lists(st.lists(words, max_size=4), min_size=1, max_size=3))
def test_templates_equal_python_slices(sentences):
    templates = ["a", "b={w[:2]}", "c={w[-3:]!}", "d={w+2[:4]!}", "{w-1[-2:]} {w+1}!", "{w-3} {w}"]
    tokens, names = sum(sentences, []), Vocabulary()
    offsets = offsets_of(np.array(list(map(len, sentences))))
    types, aspects = np.arange(len(tokens)) + 2, {"w": ["<s>", "</s>", *tokens]}
    ids = Templates(templates).feature_ids(aspects, types, offsets, names.add).by_token()
    expected = []
    for sentence in sentences:
        w = ["<s>"] * 3 + sentence + ["</s>"] * 3
        for i in range(3, len(w) - 3):
            row = ["a", f"b={w[i][:2]}", f"{w[i - 1][-2:]} {w[i + 1]}!", f"{w[i - 3]} {w[i]}"]
            row += [f"c={w[i][-3:]}"] * (len(w[i]) >= 3)
            expected.append(sorted(row + [f"d={w[i + 2][:4]}"] * (len(w[i + 2]) >= 4)))
    assert [sorted(names.tokens[row[row != UNKNOWN]]) for row in ids] == expected


def test_the_names_that_stored_models_hold_never_change():
    stored = """bias|word=McCoy's|lower=mccoy's|shape=XxXx'x|length=7|suffix=s|suffix='s|suffix=y's
    suffix=oy's|suffix=coy's|prefix=m|prefix=mc|prefix=mcc|prefix=mcco|prefix=mccoy
    first=False XxXx'x
    shape-1=Xx|shape+1=d.d|shapes=Xx XxXx'x d.d|word-2=<s>|word-1=él|word+1=3.14|word+2=</s>
    suffix-1=él|suffix+1=.14|pair-1=él mccoy's|pair+1=mccoy's 3.14|long suffix=ccoy's
    long suffix=mccoy's|long prefix=mccoy'|cased prefix=McC|ends=mcc 's|pattern=XxXxx'
    shape suffix=XxXx'x 's|prefix length=m 7|suffix length=s 7|shape-2=<s>|shape+2=</s>
    pair-2=<s> él|pair+2=3.14 </s>|around=él 3.14|word-1 shape=él XxXx'x|shape word+1=XxXx'x 3.14"""
    first, second, _ = crf_features(["Él", "McCoy's", "3.14"])
    assert set(re.split(r"\||\n +", stored)) <= set(second)
    assert "first=True Xx" in first and crf_features([]) == []


def test_extra_columns_have_features_whatever_the_order_of_a_dict():
    found = crf_features([("el", "D", 1), ("gato", "N", 2)])
    assert {"column1 triple=D N </s>", "column2 pair-1=1 2", "word=gato"} <= set(found[1])
    dicts = [{"pos": "D", "word": "el", "size": 1}, {"size": 2, "word": "gato", "pos": "N"}]
    assert crf_features(dicts) == found


@pytest.mark.parametrize("token", [lambda word: word, lambda word: (word, len(word))])
def test_the_public_function_gives_the_default_model(token):
    tokens = [list(map(token, sentence)) for sentence in X[:60]]
    quick, slow = (
        CRFTagger(features=features, max_iter=5).fit(tokens[:40], y[:40]).predict_proba(tokens[40:])
        for features in (None, crf_features)
    )
    np.testing.assert_allclose(np.vstack(list(quick)), np.vstack(list(slow)), atol=1e-5)
