"""A plate's default DEEF map as a whole command, and whether its θ is within its own noise.

The plate is that of scale_events.py: 96 files × 100,000 events, gated and mapped on four markers.
The default takes 50,000 events of each file. Nine in ten of its θ₁ and θ₂ must lie within their 95%
bootstrap limits of those from all events. Give a checkout of release 0.1 as the argument to run
that too: the command must be three times as fast, and θ as close to its θ. Linux and macOS.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_table, run_cytarium
from scale_events import GRID, write_study
from scipy import stats

from cytarium import Analysis

FILES, EVENTS = 96, 100_000
AXES, ROUNDS = 2, 10
LEAST_GAIN, LEAST_WITHIN = 3, 0.9


def mapped(scratch, checkout=None):
    """The results folder, and what the command took once its kernels were compiled."""
    out = Path(tempfile.mkdtemp(dir=scratch))
    environment = dict(os.environ)
    if checkout:
        environment["PYTHONPATH"] = f"{checkout}/engine:{checkout}/resources"
    run_cytarium("warm-up", environment=environment)
    arguments = *GRID, scratch / "data", "--gates", scratch / "gates.xml", "--out", out
    return out, run_cytarium(*arguments, environment=environment)[1]


def theta_in(folder):
    return pd.read_csv(folder / "theta.csv")[[f"theta_{n + 1}" for n in range(AXES)]].to_numpy()


def departure(theta, other, noise):
    """In bootstrap standard deviations, and the share of values within their 95% limits."""
    sizes = np.abs(theta - other * np.sign(np.sum(theta * other, axis=0))) / noise
    return {
        "Root mean square, in SDs": float(np.sqrt(np.mean(sizes**2))),
        "Within the limits": float(np.mean(sizes <= stats.t.ppf(0.975, ROUNDS - 1))),
    }


def main():
    with tempfile.TemporaryDirectory(prefix="cytarium-plate-") as folder:
        scratch = Path(folder)
        write_study(scratch, FILES, EVENTS)
        # The commands come first, since a child's peak memory starts at its parent's.
        out, used = mapped(scratch)
        released = mapped(scratch, sys.argv[1]) if sys.argv[1:] else None
        analysis, theta = Analysis.open(out / "analysis.cytarium"), theta_in(out)
        covariances = analysis.run("bootstrap", bootstrap_rounds=ROUNDS).covariances
        noise = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)[:, :AXES])
        others = {"all events": analysis.run("deef", use_all_events=True).theta[:, :AXES]}
        rows = [{"Version": "This one", **used}]
        if released:
            rows.append({"Version": "0.1", **released[1]})
            others["release 0.1"] = theta_in(released[0])
    departures = {name: departure(theta, other, noise) for name, other in others.items()}
    print_table(rows)
    print()
    print_table([{"θ against": name, **found} for name, found in departures.items()])
    within = min(found["Within the limits"] for found in departures.values())
    assert within >= LEAST_WITHIN, "θ is not within its bootstrap noise"
    if released:
        gain = released[1]["Time (s)"] / used["Time (s)"]
        assert gain >= LEAST_GAIN, f"Only {gain:.1f} times as fast as release 0.1"


if __name__ == "__main__":
    main()
