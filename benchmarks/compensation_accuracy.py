"""The slope that a matrix from controls leaves in other events of the same controls.

Each control is split at random. The matrix comes from one half. In the other, statsmodels' robust
regression gives the slope of every other channel on the control's own, in percentage points, among
the densest 60% in scatter and without the outer 0.1% of its own channel.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from measuring import DATA, print_table
from scipy.stats import gaussian_kde

from cytarium import Analysis
from cytarium.io.fcs.writer import write_fcs
from cytarium.simulate import raw

SPLITS = 10


def matrix_from(folder):
    analysis = Analysis(folder)
    analysis.run("compensation", controls=folder)
    return analysis.project.settings["compensation"].matrix


def slopes(events, own, matrix):
    scatter = events.filter(regex="^[FS]SC-A" if "FSC-A" in events else "^[FS]SC-H").to_numpy()
    usual = (np.abs(scatter - np.median(scatter, axis=0)) <= 10 * np.median(scatter, axis=0)).all(1)
    density = gaussian_kde(scatter[usual][:3000].T)(scatter.T)
    light = events[list(matrix.channels)].to_numpy()[density >= np.quantile(density, 0.4)]
    values = pd.DataFrame(light @ np.linalg.inv(matrix.array), columns=matrix.channels)
    values = values[values[own].between(*values[own].quantile([0.001, 0.999]))]
    design = sm.add_constant(values.pop(own).to_numpy())
    return [100 * abs(sm.RLM(values[name].to_numpy(), design).fit().params[1]) for name in values]


def held_out(name, seed):
    folder, random = DATA / "controls" / name, np.random.default_rng(seed)
    known = pd.read_csv(folder / "reference" / "controls.csv").fillna("")
    rest = []
    with tempfile.TemporaryDirectory() as scratch:
        for file, channel in zip(known["file"], known["dye"], strict=True):
            analysis = Analysis(folder / file)
            (sample,) = analysis.run("cohort").samples
            events = analysis.events(sample.name).astype(float)
            half = random.random(len(events)) < 0.5
            ranges = {f"$P{n}R": f"{c.range:.0f}" for n, c in enumerate(sample.channels, 1)}
            write_fcs(Path(scratch, file), events[half].to_numpy(), list(events), None, ranges)
            rest += [(events[~half], channel)] if channel else []
        matrix = matrix_from(scratch)
    left = np.concatenate([slopes(events, channel, matrix) for events, channel in rest])
    return left.mean(), left.max()


def over_splits(name):
    means, worst = np.transpose([held_out(name, seed) for seed in range(SPLITS)])
    return {
        "Controls": name,
        "Mean slope": means.mean(),
        "In its worst split": means.max(),
        "Worst pair, split by split": " ".join(f"{slope:.1f}" for slope in worst),
    }


def simulated(seed):
    with tempfile.TemporaryDirectory() as scratch:
        raw.write_raw_plate(Path(scratch), seed)
        return np.abs(matrix_from(scratch).array - raw.SPILLOVER).max()


if __name__ == "__main__":
    print_table([over_splits(name) for name in ("ot_tcell", "symphony28_beads", "calibur4")])
    print(f"\nThe simulated plate's matrix is within {max(map(simulated, range(3))):.4f}.")
