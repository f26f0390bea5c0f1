"""Store models in the current format, for every later release to read.

Run ``python -m tests.persistence.make_fixtures`` from the project's root. It only adds what is
missing: a fixture that has been released must never be made again.
"""

import json
from pathlib import Path

from skseq import save
from skseq._persistence.archive import FORMAT_VERSION
from tests.persistence.models import MODELS, PROBE, outputs

FIXTURES = Path(__file__).parent / "fixtures"


def main():
    folder = FIXTURES / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in MODELS.items():
        path = folder / f"{name}.skseq"
        if not path.exists():
            model = make()
            expected = {"sentences": PROBE, **outputs(model)}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            save(model, path)
            print(f"wrote {path}")


if __name__ == "__main__":
    main()
