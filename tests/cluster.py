"""A real Dask cluster on this machine: ``from tests.cluster import cluster  # noqa: F401``."""

import pytest


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of two worker processes, each of which is restarted if it dies."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            # Given no address, the scheduler would still serve its health page on every interface.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as workers,
        distributed.Client(workers) as client,
    ):
        yield client
