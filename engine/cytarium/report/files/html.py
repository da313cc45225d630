"""The report: one HTML file that needs nothing else."""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from cytarium.errors import CytariumError, FileError
from cytarium.progress import SILENT, Progress
from cytarium.report.catalogue import main_outputs, make
from cytarium.report.figures.adjustments import Adjustments, adjusted, without_ring
from cytarium.report.figures.figure import Figure
from cytarium.report.files.export import title_of
from cytarium.report.files.layout_export import Picture, pictures_of
from cytarium.report.files.methods import settings_used
from cytarium.report.files.painter import ordered
from cytarium.report.output import Output
from cytarium.report.prose.contents import TITLES, outputs_by_part
from cytarium.report.prose.draft import draft_of, steps_to_count
from cytarium.report.prose.results import Results
from cytarium.report.prose.tables import blocks_of, tables_of
from cytarium.workflow.decided import decisions_of
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner, versions
from cytarium.workflow.steps.report import STEP


def main_values(
    project: Project, runner: Runner, progress: Progress = SILENT
) -> Iterator[tuple[Output, Any]]:
    """Each main output with its value, or with the error that says why it has none."""
    outputs = main_outputs(project)
    for index, output in enumerate(outputs):
        progress(index / len(outputs), output.title)
        yield output, _value(output, project, runner, progress.part(0, 0))


def ordered_picture(output: Output, figure: Figure, project: Project) -> Callable[[], Picture]:
    """Its caption is drawn in it, so that it goes wherever the picture is pasted."""
    shown = adjusted(without_ring(figure), Adjustments.of(project.display))
    collect = ordered(replace(shown, numbers=None))  # The painter then needs no pandas.
    title = title_of(output, figure) or output.title
    return cache(lambda: Picture(title, *collect(), ""))


def with_gates_counted(project: Project, runner: Runner, progress: Progress = SILENT) -> Project:
    for done, step in enumerate(steps_to_count(project)):
        with suppress(CytariumError):  # The report then names the file that could not be read.
            project = runner.run(project, [step], progress.part(done / 2, (done + 1) / 2))
    return project


def report_html(
    project: Project,
    runner: Runner,
    progress: Progress = SILENT,
    made: Mapping[str, Any] | None = None,
) -> str:
    """`made` has the values that are at hand already, by name, with figures as ordered pictures."""
    import jinja2

    results = Results(project, runner)
    chosen = results.settings(STEP)
    wanted = [part for part in TITLES if part not in chosen.omit]
    items: dict[str, list[Any]] = {}
    by_part = outputs_by_part(results)
    outputs = [(part, output) for part in wanted for output in by_part.get(part, ())]
    for index, (part, output) in enumerate(outputs):
        progress(0.2 * index / len(outputs), output.title)
        value = (made or {}).get(output.name)
        if value is None:
            value = _value(output, project, runner, progress.part(0, 0))
        items.setdefault(part, []).extend(_items(output, value, results))
    if "figures" in wanted:
        own = pictures_of(project, runner, progress.part(0.2, 0.5))
        items["figures"] = [_picture_item(picture) for picture in own]
    draft, runs = draft_of(project, runner), map(project.current_run, project.finished_steps())
    libraries = {pair for run in runs if run for pair in run.versions.items()}
    source = files("cytarium_resources").joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    decisions, settings = _decided(results), settings_used(results)
    _collect_pictures(items, progress.part(0.5, 1))
    page: str = template.render(
        title=chosen.title or draft.title,
        author=chosen.author,
        summary=[text for text in chosen.summary.splitlines() if text.strip()],
        today=date.today().isoformat(),
        simulated=project.simulated,
        out_of_date=[
            step.title
            for name, step in project.steps.items()
            if project.runs_of(name) and not project.current_run(name)
        ],
        titles=TITLES,
        wanted=wanted,
        found=draft.found,
        items=items,
        decisions=decisions,
        methods=draft.methods,
        references=draft.references,
        settings=settings,
        versions=sorted(libraries or versions().items()),
        files=project.files,
    )
    return page


def _value(output: Output, project: Project, runner: Runner, progress: Progress) -> Any:
    try:
        return make(output, project, runner, progress).value
    except CytariumError as error:
        return error


def _collect_pictures(items: Mapping[str, list[Any]], progress: Progress) -> None:
    """From the last, to meet halfway a painter that began with the first."""
    places = [(own, at) for own in items.values() for at, item in enumerate(own) if callable(item)]
    for done, (own, at) in enumerate(reversed(places)):
        progress(done / len(places), "Drawing")
        own[at] = _picture_item(own[at]())


def _items(output: Output, value: Any, results: Results) -> Iterator[Any]:
    if isinstance(value, Figure):
        yield ordered_picture(output, value, results.project)
    elif callable(value):
        yield value
    elif isinstance(value, FileError):
        remark = f"Not shown, because {value.path.name} could not be read."
        yield {"title": output.title, "remark": remark}
    elif isinstance(value, pd.DataFrame):
        for table in tables_of(output.name, output.title, value, results):
            blocks, remark = blocks_of(table)
            yield {"title": table.title, "blocks": blocks, "remark": remark}


def _picture_item(picture: Picture) -> dict[str, Any]:
    return {
        "title": picture.title,
        "picture": base64.b64encode(picture.png).decode(),
        "width_mm": round(picture.width_mm),
        "remark": picture.caption,
    }


def _decided(results: Results) -> dict[str, list[tuple[str, str]]]:
    """By the title of a step that ran: what it decided and why, and what it found doubtful."""
    project, runner = results.project, results.runner
    idle = {step.title for step in project.steps.values()}
    idle -= {project.steps[name].title for name in (*results.ran, "sheet")}
    titles = ["Opening", *(step.title for step in project.steps.values())]
    decided: dict[str, dict[str, str]] = {title: {} for title in titles}
    for title, decision in decisions_of(project, runner):
        if title not in idle:
            decided[title][decision.what] = decision.why
    runs = filter(None, map(project.current_run, project.finished_steps()))
    for name, notes in {name: notes for run in runs for name, notes in run.notes.items()}.items():
        if name in project.steps:
            own = decided[project.steps[name].title]
            own |= {n: "" for n in notes if not any(n.startswith(what) for what in own)}
    return {title: list(each.items()) for title, each in decided.items() if each}
