"""The commands. Their flags come from the steps, and their work is `Analysis`'s."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from cytarium.api import shortcuts
from cytarium.api.analysis import Analysis
from cytarium.cli.flags import Flag, flags_of, parsed, value_of, with_flags
from cytarium.cli.self_test import self_test
from cytarium.cli.terminal import progress_bar, say
from cytarium.cli.warm_up import warm_up
from cytarium.data.sheet.sheet import Sheet
from cytarium.errors import CytariumError, FileError, ParameterError
from cytarium.groups.findings import overview
from cytarium.io.discovery.listing import expanded
from cytarium.io.files import is_there
from cytarium.parameters import Shape
from cytarium.report.catalogue import outputs_for
from cytarium.report.files.export import PictureOptions
from cytarium.report.files.project_exports import PROJECT_EXPORTS
from cytarium.report.files.results_folder import check_free, left_over
from cytarium.report.layouts.kept import layouts_of, steps_to_run
from cytarium.workflow.examples import DEMO, example_named
from cytarium.workflow.opening.sheets import SHEET_OPTIONS
from cytarium.workflow.recipe import steps_run
from cytarium.workflow.runner import versions
from cytarium.workflow.step import Mode
from cytarium.workflow.steps.layouts import FigureLayout
from cytarium.workflow.storage.project_file import is_project_file

app = App(
    name="cytarium",
    help="Map samples with DEEF and cluster cells by self-paced NMF. Window: cytarium-desktop.",
    help_format="plaintext",
    version=lambda: versions()["cytarium"],
    result_action="return_value",
)

# The sheet's questions are answered with buttons in the window, so no form gives these.
_SHEET_FLAGS = {
    name: Flag("Sample sheet", help)
    for name, help in {
        "key_column": Sheet.model_fields["key_column"].description or "",
        **SHEET_OPTIONS,
    }.items()
}
DEEF_FLAGS = flags_of("deef") | _SHEET_FLAGS
CLUSTER_FLAGS = flags_of("clusters", "comparison", "suggestions") | _SHEET_FLAGS
STATS_FLAGS = flags_of("statistics", "acquisition") | _SHEET_FLAGS
COMPARE_FLAGS = flags_of("design", "differences", "table") | _SHEET_FLAGS
ALL_FLAGS = flags_of() | _SHEET_FLAGS
PLACE_FLAGS = {name: flag for name, flag in ALL_FLAGS.items() if name.startswith("placed_")}
FINDINGS_SAID = 5

Inputs = Annotated[Path, Parameter(help="Data files, or folders to search with their subfolders.")]
Out = Annotated[Path, Parameter(help="The folder for the results.")]
Also = Annotated[str, Parameter(help="Further steps to run, with commas.", show_default=False)]
Scheduler = Annotated[
    str | None,
    Parameter(help="A Dask scheduler, as tcp://HOST:PORT, whose cluster works on the samples."),
]
DataKind = Annotated[
    Literal["events", "cells"] | None,
    Parameter(
        help="What a table holds, where it does not tell: cytometry events, or cells' genes."
    ),
]


@app.command
def demo(
    *,
    out: Out,
    example: Annotated[str, Parameter(help="The examples, with commas.")] = ",".join(DEMO),
) -> None:
    """Run both methods on built-in examples, each into a folder of its name."""
    for chosen in [example_named(name) for name in _names(example)]:
        say(f"{chosen.title}: {chosen.description}")
        _finish(Analysis.example(chosen.name), chosen.runs, out / chosen.name, {}, {})


@app.command
@with_flags(DEEF_FLAGS)
def deef(
    *inputs: Inputs,
    out: Out,
    also: Also = "",
    kind: DataKind = None,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Make each sample a point, and explain each axis in marker space."""
    _finish(_open(inputs, kind), ["deef", *_names(also)], out, flags, DEEF_FLAGS, scheduler)


@app.command
@with_flags(CLUSTER_FLAGS)
def cluster(
    *inputs: Inputs,
    out: Out,
    also: Also = "",
    kind: DataKind = None,
    accept_names: Annotated[
        bool, Parameter(help="Give the clusters their suggested names.", negative="")
    ] = False,
    remove_clusters: Annotated[
        str,
        Parameter(
            help="Junk clusters of cells, with commas, as the command numbers them without this "
            "flag. The other cells are clustered again.",
            show_default=False,
        ),
    ] = "",
    **flags: Any,
) -> None:
    """Cluster single cells by their genes, or cytometry events by their markers."""
    analysis = _open(inputs, kind)
    own = analysis.project.kind == "cells" and "cell_types" in flags and "population" not in flags
    steps = ["marker_genes" if own else "clusters", "suggestions", *_names(also)]
    junk = _names(remove_clusters)
    _finish(analysis, steps, out, flags, CLUSTER_FLAGS, accept_names=accept_names, junk=junk)


@app.command
@with_flags(STATS_FLAGS)
def stats(*inputs: Inputs, out: Out, scheduler: Scheduler = None, **flags: Any) -> None:
    """Count and describe the gated populations of each sample."""
    _finish(_open(inputs, "events"), ["statistics"], out, flags, STATS_FLAGS, scheduler)


@app.command
@with_flags(COMPARE_FLAGS)
def compare(
    *inputs: Inputs,
    out: Out,
    also: Also = "",
    kind: DataKind = None,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Find what differs between groups of samples: in abundance, in state and in distribution."""
    is_project = len(inputs) == 1 and is_project_file(inputs[0].expanduser())
    analysis = Analysis.open(inputs[0]) if is_project else _open(inputs, kind)
    _finish(analysis, ["differences", "table", *_names(also)], out, flags, COMPARE_FLAGS, scheduler)
    found = analysis.table("findings")
    say(overview(analysis.run("differences"), analysis.run("summaries")))
    for row in found.head(FINDINGS_SAID).itertuples():
        say(f"{row.rank}. {row.sentence}")


@app.command
@with_flags(ALL_FLAGS)
def run(
    project_or_recipe: Path,
    /,
    *inputs: Inputs,
    out: Out,
    also: Also = "",
    kind: DataKind = None,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Apply a recipe or a project's settings to new data, or bring a project up to date."""
    if inputs:
        analysis = _open(inputs, kind)
        steps = analysis.apply(project_or_recipe)
    elif is_project_file(project_or_recipe):
        analysis = Analysis.open(project_or_recipe)
        steps = steps_run(analysis.project)
    else:
        remedy = "Name the data after a recipe. Unzip a packed project first."
        raise FileError(project_or_recipe, "It is not a project.", remedy)
    panels = [panel for layout in layouts_of(analysis.project).layouts for panel in layout.panels]
    if not (steps := [*steps, *steps_to_run(analysis.project, panels), *_names(also)]):
        remedy = "Name the steps with --also, such as --also deef."
        raise FileError(project_or_recipe, "No step had been run when it was saved.", remedy)
    _finish(analysis, steps, out, flags, ALL_FLAGS, scheduler, about=_names(also))


@app.command
@with_flags(PLACE_FLAGS)
def place(
    project: Path, /, *inputs: Inputs, out: Out, scheduler: Scheduler = None, **flags: Any
) -> None:
    """Place new samples on the DEEF map of a saved project, without moving it."""
    analysis = Analysis.open(project)
    if analysis.project.pending(["deef"]):
        raise FileError(project, "It has no current DEEF map.", "Run DEEF and save it first.")
    analysis.add(list(inputs), placed=True)
    _finish(analysis, ["placement"], out, flags, PLACE_FLAGS, scheduler)


@app.command
def export(
    project: Path,
    name: str | None = None,
    /,
    *options: Annotated[str, Parameter(help="The output's options, as NAME=VALUE.")],
    out: Annotated[Path | None, Parameter(help="The file; its ending sets the format.")] = None,
    width_mm: Annotated[float | None, Parameter(help="A figure's width.")] = None,
    height_mm: Annotated[float | None, Parameter(help="A figure's height.")] = None,
    dpi: Annotated[int | None, Parameter(help="A figure's resolution. By default 300.")] = None,
) -> None:
    """Write one figure, table, report, recipe, script or pack. Without a name, list them."""
    analysis = Analysis.open(project)
    outputs, layouts = outputs_for(analysis.project.kind), layouts_of(analysis.project)
    if name is None:
        for listed, output in outputs.items():
            choices = ", ".join(output.options.plain_fields())
            say(f"{listed:26}{output.title}" + (f" ({choices})" if choices else ""))
        for listed, project_export in PROJECT_EXPORTS.items():
            say(f"{listed:26}{project_export.title}")
        for layout in layouts.layouts:
            say(f"{layout.name:26}Your figure ({', '.join(FigureLayout.plain_fields()[1:])})")
        say(f"Every figure also takes: {', '.join(PictureOptions.model_fields)}.")
        return
    if out is None:
        raise CytariumError("There is no file to write to.", "Name one with --out.")
    if is_there(out := out.expanduser()) and not out.is_dir():
        raise FileError(out, "It exists already.", "Choose another name, or remove it.")
    needs = outputs[name].required if name in outputs else []
    fields = outputs[name].options.model_fields if name in outputs else {}
    if name == "report":
        fields = analysis.project.steps[name].parameters.model_fields
    if name in layouts.names:
        needs = steps_to_run(analysis.project, layouts.named(name).panels)
        fields = {field: FigureLayout.model_fields[field] for field in FigureLayout.plain_fields()}
    for step in analysis.project.pending(needs):
        if step.mode is not Mode.AUTOMATIC:
            remedy = f"Run it first: cytarium run PROJECT --also {step.name} --out DIR."
            raise FileError(project, f"{step.title} has no current result in it.", remedy)
    if name in outputs and outputs[name].suffix is None:
        fields = fields | PictureOptions.model_fields
    size = {"width_mm": width_mm, "height_mm": height_mm, "dpi": dpi}
    values: dict[str, Any] = {option: value for option, value in size.items() if value is not None}
    for option, _, text in (given.partition("=") for given in options):
        if option not in fields:
            known = f"It has: {', '.join(fields) or 'none'}."
            raise ParameterError(option, f"{name} has no option {option!r}.", known)
        values[option] = value_of(text, Shape.of(fields[option]))
    with progress_bar() as analysis.progress:
        analysis.export(name, out, **values)
    say(f"Wrote {out}")


@app.command
def collect(
    folder: Annotated[Path, Parameter(help="The folder of the students' projects.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The workbook, ending in .xlsx.")],
    lesson: Annotated[
        Path | None, Parameter(help="The project that the lesson was written in, to mark by.")
    ] = None,
) -> None:
    """Turn a class's submissions into one workbook of answers, key results and gates."""
    if is_there(out.expanduser()):
        raise FileError(out, "It exists already.", "Choose another name, or remove it.")
    with progress_bar() as progress:
        collected = shortcuts.collect(folder, out, lesson=lesson, progress=progress)
    say(f"Wrote {out}: {collected.summary}")


app.command(self_test)
app.command(warm_up)


def _open(inputs: Sequence[Path], kind: Literal["events", "cells"] | None) -> Analysis:
    if not inputs:
        raise CytariumError("No data was named.", "Give one or more files or folders.")
    return Analysis(expanded(inputs), kind=kind)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _finish(
    analysis: Analysis,
    steps: Sequence[str],
    out: Path,
    given: Mapping[str, Any],
    flags: Mapping[str, Flag],
    scheduler: str | None = None,
    about: Sequence[str] = (),
    accept_names: bool = False,
    junk: Sequence[str] = (),
) -> None:
    analysis.scheduler, out = scheduler, out.expanduser()
    asked, steps = steps, analysis.project.with_followers(steps)
    check_free(out, analysis.project, steps)
    with progress_bar() as progress:
        analysis.progress = progress.part(0, 0)
        analysis.configure(steps, parsed(given, flags, analysis.project.kind), about)
        # The flags decide whether a comparison takes clusters, and so what follows from those.
        steps = analysis.project.with_followers(asked)
        if junk:
            analysis.remove_clusters(junk)
        analysis.update(["sheet", *steps], progress.part(0, 0.8))
        if accept_names:
            analysis.accept_names()
            analysis.update(steps)
        written = analysis.write(out, progress.part(0.8, 1))
    for note in analysis.notes():
        say(f"Note: {note}")
    say(f"Wrote to {out}: {', '.join(path.name for path in written)}")
    if earlier := left_over(out, written):
        say(f"From earlier commands, and not in this project or report: {', '.join(earlier)}")
