import pickle
from itertools import chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skseq._corpus import UNKNOWN, Vocabulary, read_corpus, read_tokens

tokens = st.one_of(
    st.text(st.characters(), max_size=3),
    st.text("a\0é", min_size=6, max_size=18),
    st.sampled_from(["\ud800", "7", "abcdefgh", "abcdefghi"]),
    st.integers(),
)
corpora = st.lists(st.lists(tokens, max_size=6), max_size=8)


@given(corpora, corpora)
def test_agrees_with_a_dict(train, test):
    expected = {token: i for i, token in enumerate(dict.fromkeys(chain(*train)))}
    vocabulary = Vocabulary()
    assert vocabulary.add(read_corpus(train)).tolist() == [expected[t] for t in chain(*train)]
    for copy in vocabulary, pickle.loads(pickle.dumps(vocabulary)):
        assert dict(copy) == expected
        found = copy.lookup(read_corpus(test)).tolist()
        assert found == [expected.get(t, UNKNOWN) for t in chain(*test)]


def test_grows_through_many_and_long_words():
    words = [f"word{i}" for i in range(100_000)] + ["x" * 5_000_000, "y"]
    vocabulary = Vocabulary()
    ids = vocabulary.add(read_tokens(words + words))
    assert np.array_equal(ids, np.tile(np.arange(len(words)), 2))
    assert list(vocabulary) == words


def test_select_renumbers():
    assert dict(Vocabulary(["a", "b", 3]).select(np.array([2, 0]))) == {3: 0, "a": 1}
