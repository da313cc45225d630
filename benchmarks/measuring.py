"""What the benchmarks share: where the public data lies, stopwatches and a table."""

import os
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("CYTARIUM_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(work, repeats=3):
    """The shortest of `repeats` wall-clock times in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_cytarium(*arguments, environment=None):
    """What a command prints, and the time and memory that it takes. Linux and macOS."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "cytarium", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        said = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0, said
    return said, {
        "Time (s)": time.perf_counter() - start,
        "CPU (s)": used.ru_utime + used.ru_stime,
        "Peak memory (MB)": round(
            used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        ),
    }


def print_table(rows):
    """Print dictionaries with the same keys as a Markdown table."""
    print("| " + " | ".join(rows[0]) + " |")
    print("|" + "---|" * len(rows[0]))
    for row in rows:
        cells = (
            f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values()
        )
        print("| " + " | ".join(cells) + " |", flush=True)
