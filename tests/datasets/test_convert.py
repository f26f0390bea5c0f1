import pandas as pd
import pytest

from skseq.datasets import from_frame, from_pairs


def table(ids, tokens=("a", "NA", "c")):
    return pd.DataFrame({"sentence": ids, "token": tokens, "tag": [1, 2, 1]}, index=[7, 8, 9])


def test_from_pairs():
    assert from_pairs(iter([[("a", 1), ["b", 2]], ()])) == ([["a", "b"], []], [[1, 2], []])


@pytest.mark.parametrize("sentences", [[("el", "DT")], [[("a", "b", "c")]], [["el"]]])
def test_from_pairs_refuses_other_shapes(sentences):
    with pytest.raises(ValueError, match="Sentence 0 .* pair"):
        from_pairs(sentences)


@pytest.mark.parametrize(
    "ids",
    [
        [9, 9, 2],
        ["s1", None, "s2"],
        ["s1", "", "s2"],
        pd.Categorical(["b", "b", "a"]),
        pd.array([2, None, 1]),
    ],
)
def test_from_frame_keeps_order_and_types(ids):
    assert from_frame(table(ids)) == ([["a", "NA"], ["c"]], [[1, 2], [1]])


def test_from_frame_with_two_id_columns_and_no_tags():
    frame = table([1, 2, 1]).assign(document=[1, 1, 2])
    assert from_frame(frame, ["document", "sentence"], tag=None) == ([["a"], ["NA"], ["c"]], None)
    assert from_frame(frame[:0]) == ([], [])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table([1, 2, 1]), "Row 9 returns to an earlier sentence"),
        (table([None, 1, 2]), "Row 7 has no sentence id"),
        (table([1, 1, None]), "Row 9 has no sentence id"),
        (table([1, 1, 2], ["a", None, "c"]), "Row 8 .*keep_default_na"),
        (table([1, 1, 2]).rename(columns={"token": "word"}), "'token', but has .*'word'"),
    ],
)
def test_from_frame_errors(frame, message):
    with pytest.raises(ValueError, match=message):
        from_frame(frame)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_from_frame_takes_other_tables(library):
    module = pytest.importorskip(library)
    make = module.DataFrame if library == "polars" else module.table
    columns = {"sentence": [1, None, 2], "token": ["a", "NA", "c"], "tag": [1, 0, 1]}
    assert from_frame(make(columns)) == ([["a", "NA"], ["c"]], [[1, 0], [1]])
    with pytest.raises(ValueError, match="Row 1 has no value in 'tag'"):
        from_frame(make(columns | {"tag": [1, None, 1]}))


def test_from_frame_with_extra_columns_and_missing_tags():
    frame = table([1, 1, 2]).assign(pos=list("NVN"), tag=["x", None, "_"])
    X, y = from_frame(frame, token=["token", "pos"], partly_tagged=True)
    assert (X, y) == ([[("a", "N"), ("NA", "V")], [("c", "N")]], [["x", None], [None]])
    with pytest.raises(ValueError, match="cannot be part of the tokens"):
        from_frame(frame, token=["token", "tag"])
