import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline because a kernel's first call compiles it.
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# With every library loaded, looking for cycles as often as Python does takes a tenth of the time.
gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora; a test that asks for it is skipped where there is none."""
    folder = Path(os.environ.get("SKSEQ_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real corpora: set SKSEQ_DATA to their folder")
    return folder
