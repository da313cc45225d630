"""`cytarium stats` beside FlowKit."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import DATA, best_time, print_table

import cytarium
from cytarium.io.fcs.writer import write_fcs

SOURCE = DATA / "gating" / "flowjo_flowsom"
COMMAND = [sys.executable, "-c", "import sys, cytarium.cli; sys.exit(cytarium.cli.main())"]

# FlowKit gates on all cores by itself. With "medians" it also gives what `cytarium stats` does.
FLOWKIT = """
import sys, flowkit, numpy as np, pandas as pd
workspace, folder, out, depth = sys.argv[1:]
strategy = next(iter(flowkit.parse_wsp(workspace)["samples"].values()))["gating_strategy"]
session = flowkit.Session(strategy, folder)
session.analyze_samples()
report = session.get_analysis_report()
if depth == "medians":
    matrix, rows = next(iter(strategy.comp_matrices.values())), {}
    for name in session.get_sample_ids():
        events = matrix.apply(session.get_sample(name))
        for gate, path in session.get_gate_ids():
            members = events[session.get_gate_membership(name, gate, path)]
            if len(members):
                rows[name, gate] = np.median(members, axis=0)
    pd.DataFrame(rows).T.to_csv(out + ".medians")
report.to_csv(out)
"""


def resampled(folder, files, events):
    """The workspace's sample, drawn again with 1% jitter."""
    folder.mkdir()
    source = cytarium.read_fcs(SOURCE / "68983.fcs")
    keywords = dict(source.uns["keywords"].to_numpy().tolist())
    random = np.random.default_rng(0)
    for number in range(files):
        values = source.X[random.integers(source.n_obs, size=events)]
        values *= 1 + 0.01 * random.standard_normal(values.shape, np.float32)
        name = f"sample{number}.fcs"
        labels = list(source.var["label"])
        write_fcs(folder / name, values, list(source.var_names), labels, keywords | {"$FIL": name})
    return folder


def run(*arguments):
    subprocess.run([*map(str, arguments)], check=True, capture_output=True)


def stats(scratch):
    workspace, rows = SOURCE / "gating.wsp", []
    for files, events in ((1, 19_225), (8, 1_000_000)):
        folder = SOURCE if files == 1 else resampled(scratch / "plate", files, events)
        out, report = scratch / f"out{files}", scratch / "flowkit.csv"
        commands = [
            [*COMMAND, "stats", folder, "--gates", workspace, "--out", out],
            [sys.executable, "-c", FLOWKIT, workspace, folder, report, "counts"],
            [sys.executable, "-c", FLOWKIT, workspace, folder, report, "medians"],
        ]
        repeats = 5 if files == 1 else 1  # the small case also fills the caches
        ours, counts, medians = (best_time(lambda c=c: run(*c), repeats)[0] for c in commands)
        totals = pd.read_csv(out / "populations.csv").groupby("population")["count"].sum()
        theirs = pd.read_csv(report).groupby("gate_name")["count"].sum()
        rows.append(
            {
                "files × events": f"{files} × {events:,}",
                "cytarium stats, s": ours,
                "FlowKit counts only, s": counts,
                "times as fast": counts / ours,
                "FlowKit with medians, s": medians,
                "times as fast ": medians / ours,
                "largest difference in a count": int((totals - theirs).abs().max()),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        stats(Path(directory))
