"""What the benchmarks share: where the public data lies, a stopwatch and a table."""

import os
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


def print_table(rows):
    """Print dictionaries with the same keys as a Markdown table."""
    print("| " + " | ".join(rows[0]) + " |")
    print("|" + "---|" * len(rows[0]))
    for row in rows:
        cells = (
            f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values()
        )
        print("| " + " | ".join(cells) + " |", flush=True)
