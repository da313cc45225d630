"""What a lesson's buttons did, done again for a student who has undone it since."""

from cytarium.prepare.compensation.parameters import CompensationParameters
from cytarium.progress import Progress
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.step import Settings
from cytarium.workflow.steps.cytometry.controls import from_controls


def restored(
    project: Project, step: str, runner: Runner, progress: Progress
) -> tuple[Project, list[str]]:
    """With a remark if something was missing. A matrix or a cut of the student's own serves."""
    settings: Settings = project.settings
    own = settings[step]
    if isinstance(own, CompensationParameters):
        if own.compensation != "none" and (own.matrix or own.sample_matrices):
            return project, []
        project = project.changed(step, compensation="auto")
        if not (own.matrix or own.sample_matrices):
            data = runner.result(project, "cohort", progress)
            changes = from_controls("", settings["unmixing"], data, settings["controls"], progress)
            for name, values in changes.items():
                project = project.changed(name, **values)
        return project, ["Your data are no longer compensated, and the lesson needs that."]
    if step == "time_cuts" and not own.cuts:
        check = runner.result(runner.run(project, ["acquisition"], progress), "acquisition")
        if (cuts := check.with_unsteady_cut(own)).cuts:
            remark = "The unsteady time is no longer cut, and the lesson needs that."
            return project.with_settings({step: cuts}), [remark]
    return project, []
