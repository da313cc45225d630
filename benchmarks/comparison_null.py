"""What a comparison reports on real samples whose groups are drawn at random.

Each set is tried as it is, with each sample split into three technical replicates, and with the
samples cut to very unequal sizes. Give names to try only those sets.
"""

import sys

import anndata
import numpy as np
import pandas as pd
from measuring import DATA, print_table

from cytarium import Analysis
from cytarium.groups.differences import compare
from cytarium.groups.distribution import compare_shapes
from cytarium.groups.stated import StatedDesign

SETS = {
    "aml_cohort": ("cytometry/aml_cohort", 200),
    "itn_cohort": ("cytometry/itn_cohort", 200),
    "ball_phospho_cytof": ("cytometry/ball_phospho_cytof", 100),
    "velmeshev_autism": ("scrna_studies/velmeshev_autism.h5ad", 60),
}
# Its few distributions give too few p-values, and its genes take too long for more shuffles.
DISTRIBUTIONS_ALONE = {"velmeshev_autism": 940}
VARIANTS = ("as it is", "three replicates", "unequal sizes")


def tubes(sizes, variant):
    """By new sample, its donor and its rows there. Unequal sizes span a factor of 20."""
    random, found = np.random.default_rng(0), {}
    for donor, size in sizes.items():
        rows = random.permutation(size)
        if variant == "unequal sizes":
            rows = rows[: int(size * 20 ** -random.random())]
        for number, part in enumerate(np.array_split(rows, 1 + 2 * (variant == VARIANTS[1]))):
            found[f"{donor} {number}"] = donor, np.sort(part)
    return found


def summaries_of(path, variant):
    if path.suffix == ".h5ad":
        cells = anndata.read_h5ad(path)
        places = cells.obs.groupby("sample", observed=True).indices
        parts = tubes({donor: len(rows) for donor, rows in places.items()}, variant)
        cells = cells[
            np.concatenate([places[donor][rows] for donor, rows in parts.values()])
        ].copy()
        names = np.repeat(list(parts), [len(rows) for _, rows in parts.values()])
        cells.obs = cells.obs[["label"]].assign(sample=names)
        summaries = Analysis(cells).run("summaries", cell_types="label")
    else:
        source = Analysis(path)
        fit = source.run("microclusters", microclusters=2, find_rare=False)
        events = {name: source.events(name)[list(fit.channels)] for name in fit.roster.samples}
        parts = tubes({donor: len(rows) for donor, rows in events.items()}, variant)
        # On the scales that the files get, which bare tables could not tell.
        scaled = {
            name: pd.DataFrame(
                {
                    f"CD{place}": 100 * np.sinh(scale.apply(events[donor][channel].iloc[rows]))
                    for place, (channel, scale) in enumerate(
                        zip(fit.channels, fit.scales, strict=True), 1
                    )
                }
            )
            for name, (donor, rows) in parts.items()
        }
        analysis = Analysis(scaled, kind="events")
        same = {name: {"kind": "asinh", "cofactor": 100} for name in next(iter(scaled.values()))}
        analysis.set("scales", channel_scales=same)
        summaries = analysis.run("summaries")
    return summaries, pd.Series({name: parts[name][0] for name in summaries.samples})


def trial(name, variant):
    path, shuffles = SETS[name]
    summaries, donors = summaries_of(DATA / path, variant)
    codes, random = pd.factorize(donors)[0], np.random.default_rng(1)
    small, reported = {}, 0

    def shuffled():
        groups = np.array(["a", "b"])[random.permutation(codes.max() + 1) % 2][codes]
        sheet = pd.DataFrame({"donor": donors, "group": groups})
        return StatedDesign(sheet, ("group",), None, None, None, True)

    for _ in range(shuffles):
        tables = compare(summaries, shuffled()).tables
        reported += any(table["p_adjusted"].le(0.05).any() for table in tables.values())
        for topic, table in tables.items():
            small.setdefault(topic, []).append(table["p"].dropna().to_numpy() < 0.05)
    for _ in range(DISTRIBUTIONS_ALONE.get(name, 0)):
        design, markers = shuffled().design, len(summaries.dimensions)
        for place in summaries.distinct:
            p = compare_shapes(design, summaries.profiles[place].shapes, markers).tests.p
            small["distribution"].append(p[np.isfinite(p)] < 0.05)
    shares = {t.capitalize(): f"{np.concatenate(each).mean():.1%}" for t, each in small.items()}
    runs = f"{reported} of {shuffles}"
    return {"Set": name, "Samples": variant, **shares, "Runs with a finding": runs}


if __name__ == "__main__":
    print_table([trial(name, variant) for name in sys.argv[1:] or SETS for variant in VARIANTS])
