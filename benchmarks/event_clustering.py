"""Accuracy and speed of clustering cytometry events, beside the flowsom package.

Needs `pip install flowsom`, which is GPL and so no dependency of Cytarium. Both programs get the
same scaled events in memory. flowsom runs only its estimator, without its spanning tree.
Cytarium's linkage and its rule for K were chosen with the three real sets in view, so those are no
independent test. The simulated sets are other draws than the ones used then.
"""

import numpy as np
import pandas as pd
from flowsom.models import FlowSOMEstimator
from measuring import DATA, best_time, print_table
from sklearn.metrics import adjusted_rand_score

import cytarium
from cytarium.prepare.measurements import measure

SEEDS = range(3)


def scaled_events(folder, markers, cofactor):
    populations = cytarium.Analysis(DATA / "cytometry" / folder).run("populations")
    measured = measure(populations, markers, cofactor=cofactor)
    events = np.concatenate([measured.read(sample) for sample in range(len(measured.samples))])
    return pd.DataFrame(events, columns=markers)


def by_rules(events, *rules):
    """Model-labelled: thresholds stand in for gates, and events between them are not scored."""
    return np.select([events.eval(rule) for rule in rules], range(len(rules)), -1)


def simulated(count, markers, populations, seed):
    """Shares that fall a hundredfold, heavy tails, and 2% doublets, which are not scored."""
    random = np.random.default_rng(seed)
    shares = np.geomspace(1, 0.01, populations)
    truth = random.choice(populations, count, p=shares / shares.sum())
    patterns = np.unique(random.random((4 * populations, markers)) < 0.35, axis=0)
    positive = random.permutation(patterns)[:populations]
    centres = positive * random.uniform(2.5, 4.5, positive.shape)
    spreads = random.uniform(0.25, 0.7, positive.shape)
    events = centres[truth] + spreads[truth] * random.standard_t(6, (count, markers))
    doublets = np.flatnonzero(random.random(count) < 0.02)
    partners = events[random.integers(count, size=len(doublets))]
    events[doublets] = np.arcsinh(np.sinh(events[doublets]) + np.sinh(partners))
    truth[doublets] = -1
    return pd.DataFrame(events, columns=[f"M{m}" for m in range(markers)], dtype="float32"), truth


def labelled_sets():
    markers = ["CD3", "CD4", "CD8", "CD19", "NK1/1", "TCRb", "TCRyd"]
    events = scaled_events("labelled_flowsom", markers, 150)
    manual = pd.read_csv(DATA / "cytometry/labelled_flowsom/gatingResult.csv", header=None)[0]
    yield (
        "labelled_flowsom, manual gates",
        events,
        pd.factorize(manual.mask(manual == "Unlabeled"))[0],
    )

    markers = ["CD3", "CD45", "CD4", "CD20", "CD33", "CD123", "CD14", "IgM", "HLA-DR", "CD7"]
    events = scaled_events("bcrxl_pbmc_cytof", markers, 5)
    truth = by_rules(
        events,
        "CD3 > 2 & CD4 > 3 & CD20 < 2.5 & CD33 < 2",
        "CD3 > 2 & CD4 < 1 & CD20 < 2.5 & CD33 < 2",
        "CD3 < 1 & CD20 > 3",
        "CD3 < 1 & CD7 > 3 & CD20 < 2",
        "CD33 > 2 & CD7 < 1 & CD20 < 2.5",
    )
    yield "bcrxl_pbmc_cytof, model-labelled", events, truth

    events = scaled_events("itn_cohort", ["CD3", "CD4", "CD8"], 5)
    rules = "CD3 > 3 & CD4 > 3.5 & CD8 < 2", "CD3 > 3 & CD8 > 3.7 & CD4 < 2", "CD3 < 2 & CD8 < 3"
    yield "itn_cohort, model-labelled", events, by_rules(events, *rules)

    for markers, populations in ((10, 10), (30, 24)):
        yield (
            f"simulated, {markers} markers",
            *simulated(50_000, markers, populations, seed=markers),
        )


def ours(events, k, seed=0):
    return cytarium.cluster([events], k, markers=list(events), scale="none", seed=seed)


def theirs(values, k, seed=0):
    return FlowSOMEstimator(n_clusters=k, seed=seed).fit_predict(values)


def mean_score(truth, labellings):
    scored = truth >= 0
    return float(np.mean([adjusted_rand_score(truth[scored], each[scored]) for each in labellings]))


def accuracy():
    for name, events, truth in labelled_sets():
        k = len(np.unique(truth[truth >= 0]))
        chosen = [ours(events, None, seed) for seed in SEEDS]
        yield {
            "Set": name,
            "Events": len(events),
            "K": k,
            "ARI, Cytarium": mean_score(truth, [ours(events, k, seed).labels for seed in SEEDS]),
            "ARI, flowsom": mean_score(truth, [theirs(events.values, k, seed) for seed in SEEDS]),
            "ARI, Cytarium without K": mean_score(truth, [each.labels for each in chosen]),
            "K chosen": ", ".join(str(each.k) for each in chosen),
        }


def speed():
    events, truth = simulated(2_000_000, 15, 14, seed=0)
    own_time, own = best_time(lambda: ours(events, 14))
    peer_time, peer = best_time(lambda: theirs(events.values, 14), repeats=1)
    yield {
        "Simulated events × markers": f"{len(events):,} × {events.shape[1]}",
        "Cytarium (s)": own_time,
        "flowsom (s)": peer_time,
        "Times as fast": peer_time / own_time,
        "ARI, Cytarium": mean_score(truth, [own.labels]),
        "ARI, flowsom": mean_score(truth, [peer]),
    }


if __name__ == "__main__":
    print_table(list(accuracy()))
    print()
    print_table(list(speed()))
