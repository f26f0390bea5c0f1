import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skseq import (
    BaumWelchTagger,
    CRFTagger,
    HMMTagger,
    MostFrequentTagBaseline,
    NGramLanguageModel,
    compare,
    lambda_grid,
    plot,
)
from skseq.datasets import load_sample
from skseq.preprocessing import TokenNormalizer

matplotlib.use("agg")
X, y = load_sample("es")
AWKWARD = ["<b>", "$", "PRP$", "|", "_", "%", "$x$", r"$\bad{$"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def drawn_texts(ax):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return [node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def test_trellis_shows_the_textbook_cells_and_path():
    tagger = HMMTagger.from_parameters(
        {"D": 0.8, "N": 0.1, "V": 0.1},
        {
            "D": {"N": 0.9, "V": 0.1},
            "N": {"D": 0.1, "N": 0.1, "V": 0.8},
            "V": {"D": 0.4, "N": 0.5, "V": 0.1},
        },
        {"D": {"el": 0.6}, "N": {"gato": 0.5}, "V": {"come": 0.7}},
    )
    ax = pyplot.subplots()[1]
    assert plot.trellis(tagger, ["el", "gato", "come"], ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == ["0.48", "0.216", "0.121"]
    assert [ticks(ax.yaxis)[row] for row in ax.lines[0].get_ydata()] == ["D", "N", "V"]


@pytest.mark.parametrize("table", ["viterbi", "forward", "backward", "posterior"])
def test_a_narrowed_trellis_keeps_its_path(table):
    tagger = HMMTagger().fit(X, y)
    ax = plot.trellis(tagger, X[0], table=table, max_tags=2)
    assert [ticks(ax.yaxis)[row] for row in ax.lines[0].get_ydata()] == tagger.predict(X[:1])[0]
    with pytest.raises(ValueError, match="1 to 60 tokens"):
        plot.trellis(tagger, X[0] * 10)


def test_transitions_keep_their_labels_when_narrowed():
    tagger = HMMTagger().fit(X, y)
    values, rows, columns = tagger.transition_matrix()
    ax = plot.transition_matrix(tagger, max_tags=5)
    down, across = map(rows.index, ticks(ax.yaxis)), map(columns.index, ticks(ax.xaxis))
    np.testing.assert_array_equal(ax.images[0].get_array(), values[list(down)][:, list(across)])
    assert ticks(ax.yaxis)[0] == "<s>"
    assert ticks(ax.xaxis)[5:] == ["</s>"]


def test_a_crfs_transitions_are_signed_weights_with_the_forbidden_ones_masked():
    spans = [["B-X", "I-X", "O", "O"], ["O", "B-X", "O", "O"]]
    tagger = CRFTagger().fit([list("abcd"), list("cadd")], spans)
    values, image = tagger.transition_matrix().values, plot.transition_matrix(tagger).images[0]
    is_allowed = np.isfinite(values)
    assert values[is_allowed].min() < 0 and not is_allowed.all()
    np.testing.assert_array_equal(image.get_array().mask, ~is_allowed)
    np.testing.assert_array_equal(image.get_array()[is_allowed], values[is_allowed])
    assert image.norm(0) == 0.5 and image.colorbar.ax.get_ylabel() == "weight"


def test_confusions_are_shares_of_all_tokens_when_narrowed():
    ax = plot.confusion_matrix([list("NNNNDDV")], [list("NNVDDDV")], max_tags=2)
    assert ticks(ax.xaxis) == ticks(ax.yaxis) == ["D", "N"]
    assert ax.images[0].get_array().tolist() == [[1, 0], [0.25, 0.5]]


def test_comparison_draws_the_intervals():
    result = compare({"baseline": MostFrequentTagBaseline()}, X, y, cv=2)
    interval, point = plot.comparison(result, measure="sentence_accuracy").lines
    assert interval.get_xdata() / 100 == pytest.approx(
        result.intervals["baseline"]["sentence_accuracy"]
    )
    assert point.get_xdata()[0] == 100 * result.scores["baseline"]["sentence_accuracy"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_history():
    tagger = BaumWelchTagger(n_states=3, max_iter=4, random_state=0).fit(X)
    assert list(plot.history(tagger).lines[0].get_ydata()) == list(tagger.history_)


@pytest.mark.parametrize("order", [2, 3])
def test_simplex_stars_the_best_weights(order):
    grid = {"ngramlanguagemodel__lambdas": lambda_grid(order, 0.2)}
    search = GridSearchCV(make_pipeline(NGramLanguageModel(order=order)), grid, cv=2).fit(X)
    _, bigram, *trigram = search.best_estimator_[0].lambdas
    if trigram:
        expected = [bigram + trigram[0] / 2, trigram[0] * 3**0.5 / 2]
    else:
        expected = [bigram, search.best_score_]
    assert plot.lambda_simplex(search).lines[-1].get_xydata()[0] == pytest.approx(expected)


def test_simplex_needs_lambdas():
    search = GridSearchCV(NGramLanguageModel(), {"k": [1]}, cv=2).fit(X)
    with pytest.raises(ValueError, match="lambda_grid"):
        plot.lambda_simplex(search)


def test_tokens_tags_and_names_are_drawn_as_text():
    tagger = HMMTagger.textbook().fit([AWKWARD], [AWKWARD])
    result = compare(dict.fromkeys(AWKWARD, MostFrequentTagBaseline()), X[:9], y[:9], cv=2)
    for ax, times in [
        (plot.trellis(tagger, AWKWARD), 2),
        (plot.transition_matrix(tagger), 2),
        (plot.confusion_matrix([AWKWARD], [AWKWARD]), 2),
        (plot.comparison(result), 1),
    ]:
        assert list(map(drawn_texts(ax).count, AWKWARD)) == [times] * len(AWKWARD)


def test_a_tagger_is_found_inside_a_search_or_a_pipeline():
    search = GridSearchCV(HMMTagger.textbook(), {"k": [0.1]}, cv=2)
    pipeline = make_pipeline(TokenNormalizer(), search).fit(X, y)
    words = plot.trellis(pipeline, ["El", "Gato"]).get_xticklabels()
    assert [label.get_text() for label in words] == ["el", "gato"]
    shown = plot.transition_matrix(search).images[0].get_array()
    assert np.array_equal(shown, search.best_estimator_.transition_matrix().values)


def test_the_wrong_kind_of_estimator_is_named():
    baseline = MostFrequentTagBaseline().fit(X, y)
    for draw in plot.transition_matrix, plot.history, plot.lambda_simplex:
        with pytest.raises(ValueError, match="MostFrequentTagBaseline"):
            draw(baseline)
