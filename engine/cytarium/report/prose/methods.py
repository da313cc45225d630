"""The methods paragraph: what really ran, with the settings that mattered, citing its sources."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from cytarium.cells.cell_map import CellMap
from cytarium.cells.clusters import Clusters
from cytarium.cells.events.fit import EventFit
from cytarium.data.cohort import Cohort
from cytarium.data.expression import Expression
from cytarium.errors import CytariumError
from cytarium.groups.differences import Differences
from cytarium.groups.testing import LEVEL
from cytarium.parameters import Parameters
from cytarium.prepare.batches.fit import BatchFit
from cytarium.prepare.beads import Beads
from cytarium.prepare.compensation.apply import Compensation
from cytarium.prepare.expression.doublets import LIKELY
from cytarium.prepare.expression.quality import Quality
from cytarium.prepare.gates import ALL_EVENTS, Gate
from cytarium.prepare.gating.statistics import Statistics
from cytarium.prepare.scales.scale import Scale
from cytarium.prepare.spectral.cohort import UnmixedCohort
from cytarium.prepare.time_cuts import TimeCuts
from cytarium.report.outputs.compare.evidence import dose_response
from cytarium.report.prose.results import Results
from cytarium.samples.association import BY_MODEL, Associations
from cytarium.samples.deef.sample_map import SampleMap
from cytarium.samples.distributions.grid import Grid
from cytarium.wording import counted, listed
from cytarium.workflow.runner import versions

MOST_NAMED = 12
FDR = "Benjamini and Hochberg, 1995"
DEEF = "Okada and Yamada, 2020"

Sentences = Iterator[str]


def methods_paragraph(results: Results) -> str:
    """A stored step without sentences here gives its own account, so none goes unmentioned."""
    project = results.project
    runs = [run for name in results.ran if (run := project.current_run(name))]
    used = sorted({run.versions.get("cytarium", "") for run in runs} - {""})
    sentences = [f"Data were analysed with Cytarium {listed(used or [versions()['cytarium']])}."]
    for name in sorted(results.ran, key=lambda name: name in _LAST):
        step = project.steps[name]
        if name in _SENTENCES:
            result = results[name]
            sentences += () if result is None else _SENTENCES[name](result, results)
        elif step.stored:
            settings = project.settings[name]
            sentences.append(
                step.account(settings, results[name]) if step.account else step.summary
            )
    if unread := [project.steps[name].title for name in results.ran if _is_unread(name, results)]:
        sentences.append(f"[Not described, since the data could not be read: {listed(unread)}.]")
    return " ".join(filter(None, sentences))


def _is_unread(step: str, results: Results) -> bool:
    return step in _SENTENCES and results[step] is None


def _unmixing(cohort: Cohort, results: Results) -> Sentences:
    if not isinstance(cohort, UnmixedCohort):
        return
    unmixer, spectra = cohort.unmixer, cohort.unmixer.spectra
    yield (
        f"The {len(spectra.detectors)} detectors were unmixed into "
        f"{counted(len(spectra.dyes), 'dye')} by least squares (Novo et al., 2013), with the "
        f"spectra {spectra.origin}."
    )
    if unmixer.for_each_event:
        yield (
            "Autofluorescence was estimated and removed for each event, after AutoSpectral "
            "(Burton et al., 2025)."
        )
    elif len(unmixer.components):
        yield "Autofluorescence was unmixed as one further spectrum."


def _panel(cohort: Cohort, results: Results) -> Sentences:
    if left_out := results.settings("panel").leave_out:
        yield f"Files left out of the analysis: {listed(left_out)}."


def _filter(data: object, results: Results) -> Sentences:
    yield f"Only samples with {listed(results.settings('sample_filter').only, 20)} were analysed."


def _compensation(compensation: Compensation, results: Results) -> Sentences:
    pairs = zip(compensation.cohort.samples, compensation.examined(), strict=True)
    statuses = [status for sample, status in pairs if not sample.is_control]
    reasons = Counter(status.reason for status in statuses if status.matrix)
    for reason, count in reasons.most_common(3):
        some = f" in {count} of {len(statuses)} samples" * (count < len(statuses))
        yield f"Spillover was compensated{some} with {reason}."
    reading = results.settings("controls").reading
    if reading and not reading.spectral and any("computed from" in each for each in reasons):
        yield "The matrix was refined by robust regression, after AutoSpill (Roca et al., 2021)."


def _acquisition(checked: object, results: Results) -> Sentences:
    yield "Files were checked for an unsteady event rate or signal, and for saturated detectors."


def _time_cuts(cuts: TimeCuts, results: Results) -> Sentences:
    if samples := {cut.sample for cut in cuts.cuts}:
        yield f"Stretches of acquisition time were excluded from {counted(len(samples), 'sample')}."


def _beads(beads: Beads, results: Results) -> Sentences:
    if beads.gates:
        yield "Normalisation beads (Finck et al., 2013) were found by their isotopes and excluded."


def _batches(fit: BatchFit, results: Results) -> Sentences:
    anchored = f", anchored on {counted(len(fit.references), 'reference sample')}"
    yield (
        f"{counted(len(fit.channels), 'marker')} were corrected for {fit.column} "
        f"({len(fit.warps)} batches{anchored * bool(fit.references)}) by aligning their quantiles "
        "within k-means populations, after CytoNorm (Van Gassen et al., 2020) and cyCombine "
        "(Pedersen et al., 2022), with the differences shrunk by empirical Bayes "
        "(Johnson et al., 2007)."
    )


def _populations(populations: Any, results: Results) -> Sentences:
    tree, gating = populations.hierarchy, results.settings("populations")
    if gating.cell_types:
        yield f"Cell types were taken from the input's column {gating.cell_types}."
    drawn = [gate for gate in tree.walk() if gate.source == "gate"]
    ids = {gate.id for gate in drawn}

    def branch(gate: Gate) -> str:
        inside = [branch(child) for child in drawn if child.parent == gate.id]
        below = f"({', '.join(inside)})" if len(inside) > 1 else "".join(inside)
        return f"{gate.name} → {below}" if below else gate.name

    if roots := [gate for gate in drawn if gate.parent not in ids]:
        within = (f" within {tree.name(g.parent)}" * (g.parent is not None) for g in roots)
        paths = (branch(gate) + where for gate, where in zip(roots, within, strict=True))
        yield f"Populations were gated as {listed(paths, MOST_NAMED)}."
    moved = {each.sample for each in gating.moved}
    groups = {str(each.group.column) for each in gating.group_gates}
    if adjusted := [counted(len(moved), "sample")] * bool(moved) + [f"each {g}" for g in groups]:
        yield f"Gates were adjusted separately for {listed(adjusted)}."


def _statistics(statistics: Statistics, results: Results) -> Sentences:
    yield (
        f"Populations were counted in {counted(len(statistics.samples), 'sample')}, and "
        "their markers' medians were taken in instrument units."
    )


def _matrix(expression: Expression, results: Results) -> Sentences:
    cells, genes = expression.values.shape
    values = "counts" if expression.kind == "counts" else "normalised values"
    yield (
        f"The input held {values} of {genes:,} genes in {cells:,} barcodes from "
        f"{counted(len(expression.sample_names), 'sample')}."
    )


def _quality(quality: Quality, results: Results) -> Sentences:
    limits, measured = quality.limits, quality.measured
    if (~quality.cells & ~measured.empty).any():
        yield (
            f"{quality.cells.sum():,} cells were told from empty droplets by their total counts "
            "(Zheng et al., 2017) and their difference from the ambient RNA, after EmptyDrops "
            "(Lun et al., 2019)."
        )
    fit = results["factors"]
    held_back = fit and fit.suspect is not None and measured.doublets[quality.kept].any()
    if limits.remove_doublets or held_back:
        yield (
            "Doublets were scored against simulated pairs of cells, after Scrublet (Wolock et al., "
            "2019) and scDblFinder (Germain et al., 2021)."
        )
    units = {
        "counts": " counts",
        "genes": " detected genes",
        "mitochondrial": "% mitochondrial counts",
    }
    excluded = [
        f"{side} {limit:,.6g}{units[metric.name]}"
        for metric in measured.metrics
        for side, name in (("under", metric.lower), ("over", metric.upper))
        if name and (limit := getattr(limits, name)) is not None
    ]
    excluded += [f"a doublet score of {LIKELY} or more"] * limits.remove_doublets
    if limits.suggested_limits:
        excluded.append(
            "quality measures over three median absolute deviations to the poor side of their "
            "sample's median (McCarthy et al., 2017), unless they were small cells with genes of "
            "their own"
        )
    if limits.remove_damaged:
        excluded.append("both an outlying mitochondrial share and few counts for their sample")
    if excluded:
        yield f"Cells with {', or '.join(excluded)} were excluded, leaving {quality.kept.sum():,}."


def _microclusters(fit: EventFit, results: Results) -> Sentences:
    within = f" in {fit.population}" * (fit.population != ALL_EVENTS)
    yield (
        f"Events{within} were clustered on {_markers(fit.markers)}, "
        f"{_transformed(fit.scales)}. {len(fit.drawn):,} events, drawn with an equal allowance "
        f"for each sample, were divided into {fit.max_k} microclusters by k-means. These were "
        "joined into a tree by Ward's cost (Ward, 1963) over the number of events on their common "
        "border, and every event was given to its nearest microcluster."
    )


def _clusters(clusters: Clusters, results: Results) -> Sentences:
    cut, fit = results.settings("clusters"), results["factors"]
    how = "as set by the analyst" if cut.k or (fit and fit.parameters.k) else "chosen from the data"
    yield f"The number of clusters was {clusters.k}, {how}."
    if fit and fit.parameters.fits_k and fit.clustering.chosen_k != clusters.k:
        yield f"The method had been fitted for {fit.clustering.chosen_k}, and was only cut again."
    verbs = {"merge": "merged", "split": "split", "rename": "named"}
    if done := [
        verb for action, verb in verbs.items() if any(e.action == action for e in cut.edits)
    ]:
        left = f", leaving {len(clusters.names)}" * (len(clusters.names) != clusters.k)
        yield f"Clusters were then {listed(done)} by the analyst{left}."


def _embedding(cell_map: CellMap, results: Results) -> Sentences:
    sources = {"umap": " (McInnes et al., 2018)", "tsne": " (van der Maaten and Hinton, 2008)"}
    noun = "cells" if results.project.kind == "cells" else "events"
    yield (
        f"For display only, {len(cell_map.rows):,} {noun} were embedded by "
        f"{cell_map.title}{sources.get(cell_map.method, '')}."
    )


def _marker_genes(markers: object, results: Results) -> Sentences:
    expression = results["matrix"]
    levels = ", on log(1 + counts per 10,000)" * bool(expression and expression.kind == "counts")
    yield (
        "Marker genes were ranked by the Wilcoxon rank-sum test (Wilcoxon, 1945) of each cluster "
        f"against all other cells{levels}."
    )


def _deef(result: SampleMap, results: Results) -> Sentences:
    settings, support = results.settings("deef"), result.support
    decomposed = f"decomposed into an extended exponential family (DEEF; {DEEF})"
    if results.project.kind == "theory":
        yield f"{len(result.samples)} theoretical distributions were {decomposed}."
        return
    if results.project.kind == "events":
        space = f"{_markers(result.markers)}, {_transformed(result.scales)},"
    else:
        space = (
            _markers(result.markers) if settings.markers else f"{len(result.markers)} NMF factors"
        )
    if isinstance(support, Grid):
        share = support.neighbors
        near = f"{share:g}" if share >= 1 else f"{100 * share:.4g}% of the cells as"
        points = " × ".join(map(str, support.shape))
        how = (
            f"on a grid of {points} points (α = {settings.alpha:g}), from {near} nearest neighbours"
        )
    else:
        how = f"on {support.size:,} landmarks"
    within = f" in {result.population}" if result.population else ""
    yield f"Each sample's distribution of {space}{within} was estimated {how}."
    raised = f", raised to the power {result.power:g}," * (result.power != 1)
    yield (
        f"The {len(result.samples)} distributions{raised} were {decomposed}, which gives each "
        "sample coordinates θ."
    )


def _bootstrap(drawn: object, results: Results) -> Sentences:
    rounds = results.settings("bootstrap").bootstrap_rounds
    yield f"Each sample's cells were resampled {rounds} times to give it a 95% ellipse."


def _spade(tree: object, results: Results) -> Sentences:
    nodes = results.settings("spade").spade_nodes
    yield f"Cells of all samples were joined in a SPADE tree of {nodes} nodes (Qiu et al., 2011)."


def _association(tests: Associations, results: Results) -> Sentences:
    table = tests.table.dropna(subset="p")
    permutations = results.settings("association").permutations
    for modelled, rows in table.groupby(table["shuffled"] == BY_MODEL):
        how = f"by up to {permutations:,} permutations (Anderson, 2001)"
        if modelled:
            how = "by a linear model with a rotation test (Langsrud, 2005)"
        yield f"The share of θ explained by {listed(rows['column'].unique())} was tested {how}."
    if len(table):
        over = "each column's tests" if tests.correction == "column" else "all tests"
        yield f"These p-values were corrected over {over} by step-down maxT."


def _differences(differences: Differences, results: Results) -> Sentences:
    yield f"Groups were compared in this design: {differences.design.sentence}"
    with suppress(CytariumError):
        if len(dose_response(differences, results["summaries"], Parameters())):
            yield "Dose responses were fitted with a four-parameter logistic curve."
    if not differences.has_p:
        yield "The design allowed no p-values, so only effects are given."
        return
    tested = {topic: table["p"].notna().any() for topic, table in differences.tables.items()}
    levels = {
        "median": "marker medians (Weber et al., 2019)",
        "counts": "summed counts of genes, with TMM normalisation (Robinson and Oshlack, 2010) "
        "and precision weights (Law et al., 2014)",
        "mean": "mean levels of genes",
    }
    modelled = ["log odds of their shares (Phipson et al., 2022)"] * bool(tested["abundance"])
    modelled += [levels[results["summaries"].level]] * bool(tested["state"])
    if modelled:
        yield (
            "With the sample as the unit, populations were compared by a moderated linear model "
            f"(Smyth, 2004) of {' and of '.join(modelled)}."
        )
    if tested["distribution"]:
        yield (
            f"Their whole distributions were compared by a rotation test (Langsrud, 2005) on DEEF "
            f"coordinates ({DEEF})."
        )
    yield f"The false discovery rate was controlled at {LEVEL:.0%} over all populations ({FDR})."


def _markers(names: tuple[str, ...]) -> str:
    return listed(names, MOST_NAMED) if len(names) <= MOST_NAMED else f"{len(names)} markers"


def _transformed(scales: tuple[Scale, ...]) -> str:
    kinds = []
    for kind in dict.fromkeys(scale.kind for scale in scales):
        cofactors = sorted({scale.cofactor for scale in scales if scale.kind == kind})
        span = " to ".join(f"{each:g}" for each in dict.fromkeys([cofactors[0], cofactors[-1]]))
        more = {"asinh": f" (cofactor {span})", "logicle": " (Parks et al., 2006)"}
        kinds.append(kind + more.get(kind, ""))
    return f"on {listed(kinds)} scales"


def _nothing(result: object, results: Results) -> Sentences:
    yield from ()


_SENTENCES: dict[str, Callable[[Any, Results], Sentences]] = {
    "unmixing": _unmixing,
    "panel": _panel,
    "sample_filter": _filter,
    "compensation": _compensation,
    "acquisition": _acquisition,
    "time_cuts": _time_cuts,
    "beads": _beads,
    "batch_fit": _batches,
    "populations": _populations,
    "statistics": _statistics,
    "matrix": _matrix,
    "quality": _quality,
    "microclusters": _microclusters,
    "clusters": _clusters,
    "embedding": _embedding,
    "marker_genes": _marker_genes,
    "deef": _deef,
    "bootstrap": _bootstrap,
    "spade": _spade,
    "association": _association,
    "agreement": _nothing,  # It comes unasked, and shapes no result.
    "summaries": _nothing,  # It is told with the differences.
    "differences": _differences,
}
_LAST = ("differences",)
