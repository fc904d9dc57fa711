"""Run arena-rank, which pins its own numpy and JAX, in an environment of its own."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENVIRONMENT = Path(__file__).parent / ".cache" / "arena"


def run(frame, intervals=False, features=()):
    """Its seconds from a pandas frame to a result, and its scores by name."""
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "-q", "install", "arena-rank==0.1.1"], check=True)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.write_csv(file.name)
        # -P keeps this folder, and so this file's name, off the import path.
        command = [python, "-P", __file__, file.name, str(int(intervals)), *features]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def fit(path, intervals, *features):
    import pandas as pd
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    frame = pd.read_csv(path)
    started = time.perf_counter()
    if features:
        data = ContextualPairDataset.from_pandas(
            frame, list(features), reweighted=False, normalize_features=False
        )
        model = ContextualBradleyTerry(len(data.competitors), len(features), reg=0)
    else:
        data = PairDataset.from_pandas(frame)
        model = BradleyTerry(len(data.competitors))
    (model.compute_ratings_and_cis if int(intervals) else model.fit)(data)
    scores = dict(zip(data.competitors, model.params["ratings"].tolist(), strict=True))
    if features:
        scores |= dict(zip(features, model.params["coeffs"].tolist(), strict=True))
    print(json.dumps([time.perf_counter() - started, scores]))


if __name__ == "__main__":
    fit(*sys.argv[1:])
