from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse

from skseq import Matrix

AWKWARD = Matrix(np.array([[0.5, 1 / 3], [1e-9, 0]]), ["<s>", ("a|b", "$")], ["PRP$", "x\ny"])


def test_it_prints_with_labels_and_unpacks():
    assert [line.split() for line in repr(AWKWARD).split("\n")] == [
        ["PRP$", r"x\ny"],
        ["<s>", "0.5", "0.3333"],
        ["a|b", "$", "1e-09", "0"],
    ]
    values, rows, columns = AWKWARD
    assert (values[0, 0], rows[0], columns[0]) == (0.5, "<s>", "PRP$")


def test_labels_stay_text_in_every_rendering():
    rows = ElementTree.fromstring(AWKWARD._repr_html_()).iter("tr")
    assert [row[0].text for row in rows] == [None, "<s>", "a|b $"]
    assert r"| a\|b \$ " in AWKWARD.to_markdown() and "<s>" not in AWKWARD.to_markdown()
    assert r"\textless{}s\textgreater{}" in AWKWARD.to_latex() and r"PRP\$" in AWKWARD.to_latex()


def test_counts_are_written_in_full():
    assert str(Matrix(np.array([[1234567]]), ["a"], ["b"])).endswith("a  1234567")


def test_printing_shows_a_corner_and_the_renderings_show_all():
    labels = [f"w{i}" for i in range(40)]
    matrix = Matrix(sparse.eye_array(40, format="csr"), labels, labels)
    assert "w29" in repr(matrix) and "w30" not in repr(matrix) + matrix._repr_html_()
    assert "40 rows and 40 columns" in repr(matrix)
    assert matrix.to_text().count("w39") == 2
    np.testing.assert_array_equal(matrix.to_frame(), np.eye(40))


def test_a_huge_matrix_prints_but_is_never_made_dense():
    labels = list(range(100_000))
    matrix = Matrix(sparse.eye_array(len(labels), format="csr"), labels, labels)
    assert "100,000 rows" in repr(matrix)
    for render in (matrix.to_frame, matrix.to_text):
        with pytest.raises(ValueError, match="over the limit"):
            render()


def test_a_frame_is_a_labelled_copy():
    frame = AWKWARD.to_frame()
    assert frame.loc["a|b $", "PRP$"] == 1e-9
    frame.iloc[0, 0] = 7
    assert AWKWARD.values[0, 0] == 0.5
