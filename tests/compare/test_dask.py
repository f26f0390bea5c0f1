import os
from concurrent.futures import CancelledError

import joblib
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skseq import MostFrequentTagBaseline, NGramLanguageModel, SmoothingSearchCV, compare
from skseq.datasets import load_sample
from skseq.metrics import get_scorer
from tests.cluster import cluster  # noqa: F401

X, y = load_sample("es")
GRID = {"mostfrequenttagbaseline__unknown": ["most_frequent", "rare", "suffix"]}


@pytest.fixture(autouse=True)
def whole_cluster(cluster):  # noqa: F811
    """With a killed worker not yet back, joblib would see one thread and run the job here."""
    cluster.wait_for_workers(2, timeout=60)


def mortal_tagger(folder):
    """A tagger that ends the Dask worker which is the third to call it."""
    home = os.getpid()

    def pass_on(X):
        for call in range(3 * (os.getpid() != home)):
            try:
                (folder / str(call)).touch(exist_ok=False)
            except FileExistsError:
                continue
            if call == 2:
                os._exit(1)
            break
        return X

    return make_pipeline(FunctionTransformer(pass_on), MostFrequentTagBaseline())


def here_and_on_dask(job):
    expected = job()
    with joblib.parallel_config(backend="dask"):
        return expected, job()


def test_compare_survives_a_killed_worker(tmp_path):
    taggers = {
        "plain": mortal_tagger(tmp_path),
        "tuned": GridSearchCV(mortal_tagger(tmp_path), GRID),
    }
    expected, result = here_and_on_dask(lambda: compare(taggers, X, y, cv=3))
    assert (tmp_path / "2").exists()
    assert result.predictions == expected.predictions
    assert result.best_params == expected.best_params
    assert result.p_values == expected.p_values


def test_a_killed_worker_may_stop_a_bare_search_but_never_changes_its_result(tmp_path):
    search = GridSearchCV(mortal_tagger(tmp_path), GRID, scoring=get_scorer("f1_macro"))

    def scores():
        try:
            search.fit(X, y)
        except CancelledError:  # joblib scatters arguments, and Dask cannot make those again.
            search.fit(X, y)
        return search.cv_results_["mean_test_score"].tolist()

    expected, found = here_and_on_dask(scores)
    assert (tmp_path / "2").exists()
    assert found == expected


def test_language_models_and_their_searches_run_unchanged():
    search = GridSearchCV(NGramLanguageModel(), {"order": [1, 2]}, scoring=get_scorer("perplexity"))
    expected, result = here_and_on_dask(lambda: compare([search], X, cv=2))
    assert result.intervals == expected.intervals
    expected, score = here_and_on_dask(lambda: search.fit(X).best_score_)
    assert score == expected


def test_a_smoothing_search_runs_unchanged_and_survives_a_killed_worker(tmp_path):
    def scores(estimator, grid, *data):
        return SmoothingSearchCV(estimator, grid).fit(*data).cv_results_["mean_test_score"].tolist()

    expected, found = here_and_on_dask(lambda: scores(NGramLanguageModel(), {"k": [0.1, 1]}, X))
    assert found == expected
    expected, found = here_and_on_dask(lambda: scores(mortal_tagger(tmp_path), GRID, X, y))
    assert (tmp_path / "2").exists()
    assert found == expected
