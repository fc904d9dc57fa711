"""Run every benchmark, or those named, each in a process of its own. Use an idle machine."""

import subprocess
import sys

SPEED = ["cold", "warm", "scale", "files", "http", "posting", "live", "store", "kafka"]
SPEED += ["combined", "memory", "freshness", "teams", "drift"]
ACCURACY = ["prior", "coverage", "dependence", "answers", "pairs", "paper", "forecasts"]

runs = {
    name: subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False)
    for name in sys.argv[1:] or SPEED + ACCURACY
}
if failed := [name for name, run in runs.items() if run.returncode]:
    sys.exit(f"failed: {', '.join(failed)}")
