"""The parts of the report, and the figures and tables that each holds."""

from cytarium.report.catalogue import main_outputs, outputs_for
from cytarium.report.output import Output
from cytarium.report.prose.results import Results
from cytarium.workflow.steps.report import Part

TITLES: dict[Part, str] = {
    "found": "What was found",
    "figures": "Figures",
    "quality": "Quality control",
    "gates": "Gates and populations",
    "clusters": "Clusters",
    "map": "Map of the samples",
    "comparisons": "Comparisons",
    "decisions": "What was decided",
    "methods": "Methods",
    "record": "Settings, software and files",
}

# A main output goes to the first part here that has a step which it needs.
_STEPS: dict[Part, set[str]] = {
    "comparisons": {"differences", "table", "association"},
    "map": {"deef"},
    "gates": {"statistics"},
    "clusters": {"factors", "microclusters", "own_clusters", "comparison"},
}
_ALSO = ("quality", "cell_quality", "spillover", "statistic_by_group", "shares")
# What a reader wants first. The rest follows in the catalogue's order.
_FIRST = (
    *("quality", "cell_quality", "acquisition", "gating", "statistic_by_group", "embedding"),
    *(
        "cluster_summary",
        "suggested_names",
        "dot_plot",
        "heat_map",
        "shares",
        "theta_paths",
        "axis_meanings",
    ),
    *("axis_change", "findings"),
)
# For the analyst, or said by another table. The commands write them as files.
_LEFT_OUT = {
    *("clusters", "marker_genes", "pacing", "eigenvalues", "spectrum", "spectra", "spade_nodes"),
    *("spade_shares", "state", "distribution", "by_sample"),
}


def outputs_by_part(results: Results) -> dict[Part, list[Output]]:
    project = results.project
    outputs = [output for output in main_outputs(project) if output.name not in _LEFT_OUT]
    for name in _ALSO:
        output = outputs_for(project.kind).get(name)
        if output and output not in outputs and _has_something(output, results):
            outputs.append(output)
    outputs.sort(key=lambda output: (*_FIRST, output.name).index(output.name))
    parts: dict[Part, list[Output]] = {}
    for output in (output for output in outputs if output.suffix is None):
        used = {*output.required, *(step.name for step in project.lineage(output.required))}
        needing = (part for part, steps in _STEPS.items() if steps & used)
        usual: Part = "gates" if "populations" in output.required else "quality"
        parts.setdefault(next(needing, usual), []).append(output)
    return parts


def _has_something(output: Output, results: Results) -> bool:
    project = results.project
    if output.name == "shares":
        return results.clusters is not None and len(results.clusters.roster.samples) > 1
    if not {step.name for step in project.lineage(output.required)} <= {*results.ran, "sheet"}:
        return False
    if output.name == "statistic_by_group":
        gated = bool(results.settings("populations").gates)
        return gated and len(results.project.files) > 1 and "differences" not in results.ran
    return True
