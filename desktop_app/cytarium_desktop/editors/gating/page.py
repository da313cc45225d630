"""The gating page: the picked population's gate on its parent, and the events inside it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pydantic import Field
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from cytarium.errors import CytariumError, ParameterError
from cytarium.parameters import Choices
from cytarium.prepare.gates import Group, Region
from cytarium.progress import Progress
from cytarium.report.catalogue import marked, output_named
from cytarium.report.layouts.gate_plots import options_showing
from cytarium.report.outputs.gating.plots import EventLook, GatePlot, name_of, thinning_caption
from cytarium.report.outputs.gating.scene import Scene, gating_scene, group_of, look_in
from cytarium.wording import listed
from cytarium_desktop.background.jobs import Task
from cytarium_desktop.editors.gating import edits
from cytarium_desktop.editors.gating.bounds import GateBounds
from cytarium_desktop.editors.gating.canvas import GateCanvas
from cytarium_desktop.editors.gating.scope import MoveScope
from cytarium_desktop.forms.form import Form
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.views.adjusting import follow_adjustments, share_adjustments
from cytarium_desktop.views.export_button import ExportButton
from cytarium_desktop.views.keep_button import KeepButton
from cytarium_desktop.widgets.text import plain_label, show_text

HISTOGRAM = ""
LOOK = ("plot_style", "overlay", "pooled")

HINTS = {
    "Polygon": "Click each corner, then the first again. Right-click takes one back; Esc stops.",
    "Rectangle": "Drag from one corner to the opposite one.",
    "Ellipse": "Drag across the ellipse. Afterwards, its grips turn it.",
    "Range": "Drag from left to right.",
    "Quadrants": "Click where the four quadrants meet.",
}
FIRST_HINT = "Choose a shape above, and draw it around the {} to keep."
USUAL_HINT = (
    "Drag a gate, or nudge it with the arrow keys. Scroll to zoom. Double-click a polygon to add "
    "a corner; right-click removes one."
)


class Shown(EventLook):
    x: str | None = Field(None, title="X", description="What runs along the x axis.")
    y: str | None = Field(None, title="Y", description="What runs along the y axis.")


class GatingEditor(SessionView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.scene: Scene | None = None
        self._output = output_named(session.project.kind, "event_plot")
        self.name = QLineEdit(placeholderText="Name of the population")
        self.name.setAccessibleName("Name of the population")
        self.name.editingFinished.connect(self._rename)
        self.outer, self.inner = GateCanvas(), GateCanvas()
        for canvas in (self.outer, self.inner):
            canvas.drawn.connect(self._drawn)
            canvas.moving.connect(self._moving)
            canvas.moved.connect(self._moved)
            canvas.clicked_gate.connect(self._gate_clicked)
            canvas.looked.connect(self._offer_pictures)
            share_adjustments(canvas, session)
            canvas.gave_up.connect(self._give_up)
        self._messages = [plain_label(role="note"), plain_label(role="note")]
        self.look = Form({name: Shown.model_fields[name] for name in LOOK}, bar=True)
        self.look.edited.connect(lambda name, value: session.display(**{name: value}))
        self.bounds = GateBounds()
        self.bounds.typed.connect(self.outer.keep)
        self.bounds.refused.connect(self._refuse)
        self.pictures = [ExportButton(session, self._output) for _ in range(2)]
        self.keepers = [KeepButton(session, self._output) for _ in range(2)]
        self._look = EventLook()
        self.problem, self.inserting = plain_label(role="error"), plain_label(role="notice")
        self.axes = Form({name: Shown.model_fields[name] for name in ("x", "y")}, bar=True)
        self.axes.edited.connect(self._axis_chosen)
        self.tools = {tool: QToolButton() for tool in HINTS}
        for tool, toggle in self.tools.items():
            toggle.setText(tool)
            toggle.setCheckable(True)
            toggle.setToolTip(HINTS[tool])
            toggle.clicked.connect(partial(self._tool_clicked, tool))
        self.scope = MoveScope(session)
        self.hint = plain_label(role="note")
        self._dragging = Task(self)
        self._dragging.failed.connect(session.failed)
        self._to_name: int | None = None
        self._orphans: list[int] = []  # the next gate is to be their parent
        self._picked_sample = session.project.display.get("sample")
        session.parent_wanted.connect(self._await_parent)
        self._lay_out()

    def refresh(self) -> None:
        project, runner, counter = self.session.project, self.session.runner, self.session.counter
        before, self._picked_sample = self._picked_sample, project.display.get("sample")
        if before != self._picked_sample and project.display.get("pooled"):
            self.session.display(pooled=False)  # Or picking a sample would seem to do nothing.
            return
        population = edits.chosen_population(self.session)
        shared = {name: project.display.get(name) for name in ("sample", *LOOK)}
        column = project.display.get("colour_by") or ""  # by which the samples are grouped
        channels = project.display.get("gating_channels") or ()

        def work(
            progress: Progress,
        ) -> tuple[Scene, EventLook, Mapping[str, Choices], Group | None]:
            populations = runner.result(project, edits.STEP, progress)
            samples = counter.counts(populations, shared, progress).samples
            look, options, choices = look_in(samples, shared)
            scene = gating_scene(samples, population, channels, look, progress)
            sheet = runner.result(project, "sheet", progress) if column else None
            return scene, options, choices, group_of(samples, sheet, column) if sheet else None

        for canvas in (self.outer, self.inner):
            follow_adjustments(canvas, self.session)
        hierarchy = edits.hierarchy_of(self.session)
        if not all(g in hierarchy and hierarchy[g].parent == population for g in self._orphans):
            self._await_parent([])
        key = project.version_of([edits.STEP, "sheet"]), shared, column, population, channels
        self.fetch(key, work, lambda found: self._show_scene(*found))

    def show_problem(self, error: CytariumError) -> None:
        self.scene = None
        self._show_plots("", str(error), None)

    def _show_scene(
        self, scene: Scene, options: EventLook, choices: Mapping[str, Choices], group: Group | None
    ) -> None:
        self._dragging.cancel()
        self._look = options
        self.scene, population, hierarchy = scene, scene.population, scene.hierarchy
        self._show_plots(scene.outer, scene.inner, population)
        self.look.offer(choices)
        self.look.show_values(dict(options) | {"pooled": scene.own_sample is None})
        self.look.rows["pooled"].setVisible(len(choices["sample"].values) > 1)
        self.scope.show_scene(scene, group)
        self.problem.hide()
        self._offer_pictures()
        names, titles = list(scene.titles), list(scene.titles.values())
        self.axes.offer(
            {
                "x": Choices(names, names[0], titles),
                "y": Choices([HISTOGRAM, *names], HISTOGRAM, ["Histogram", *titles]),
            }
        )
        self.axes.show_values(self._channels())
        if not self.name.isModified() and self.name.text() != hierarchy.name(population):
            self.name.setText(hierarchy.name(population))
        self.name.setEnabled(population is not None)
        if population is not None and population == self._to_name:
            self._to_name = None
            self.name.setFocus()
            self.name.selectAll()
        self._show_hint()

    def _show_trial(self, scene: Scene) -> None:
        self._show_plots(scene.outer, scene.inner, scene.population, bool(scene.tried))
        self.session.counted.emit(scene.tried)

    def _show_plots(
        self,
        outer: GatePlot | str,
        inner: GatePlot | str,
        chosen: int | None,
        in_motion: bool = False,
    ) -> None:
        parts = zip(
            (self.outer, self.inner),
            self._messages,
            self.pictures,
            self.keepers,
            (outer, inner),
            strict=True,
        )
        for canvas, message, export, keep, shown in parts:
            for widget in (canvas, export, keep):
                _set_shown(widget, isinstance(shown, GatePlot))
            show_text(message, shown if isinstance(shown, str) else "")
            if isinstance(shown, GatePlot):
                canvas.show_gates(shown, chosen, in_motion)
        regions = outer.regions if isinstance(outer, GatePlot) else {}
        _set_shown(self.bounds, chosen in regions)
        if chosen is not None and chosen in regions and self.scene:
            self.bounds.show_gate(regions, chosen, self.scene.titles)
        if self._plots.columnStretch(0) != bool(outer):  # Or each frame would lay the page out.
            self._plots.setColumnStretch(0, bool(outer))

    def _show_hint(self) -> None:
        tool = next((tool for tool, toggle in self.tools.items() if toggle.isChecked()), "")
        gates = edits.hierarchy_of(self.session).gating.gates
        drawn = any(isinstance(gate.shape, Region) for gate in gates)
        usual = USUAL_HINT if drawn else FIRST_HINT.format(self.session.project.kind)
        pooled = self.scene.samples if self.scene and len(self.scene.samples) > 1 else None
        limits = f"{len(pooled)} samples are pooled.{thinning_caption(pooled)} " if pooled else ""
        self.hint.setText(limits + HINTS.get(tool, usual))

    def _await_parent(self, gates: list[int]) -> None:
        self._orphans, hierarchy = gates, edits.hierarchy_of(self.session)
        names = listed([hierarchy.name(gate) for gate in gates], 4) if gates else ""
        wanted = f"Choose the axes, and draw the gate that is to go above {names}. Esc stops."
        show_text(self.inserting, wanted if gates else "")
        self.tools["Quadrants"].setEnabled(not gates)
        if gates:
            self._use("")
            self.inner.setFocus()

    def _refuse(self, reason: str) -> None:
        show_text(self.problem, reason)

    def _offer_pictures(self) -> None:
        canvases = self.outer, self.inner
        for canvas, export, keep in zip(canvases, self.pictures, self.keepers, strict=True):
            # A hidden canvas still holds its last plot, whose gates may be gone.
            if self.scene and canvas.shown and not canvas.isHidden():
                samples = self.scene.samples
                caption = f"{name_of(samples)}.{thinning_caption(samples)}"
                figure = replace(canvas.picture(), caption=caption)
                export.offer(marked(figure, self.session.project, self._output))
                keep.offer(options_showing(self.scene, canvas.shown, self._look), figure)

    def _gate_clicked(self, gate: int) -> None:
        edits.choose(self.session, gate)
        self.outer.show()
        self.outer.setFocus()

    def _channels(self) -> dict[str, str]:
        inner = self.scene and self.scene.inner
        shown = [axis.channel for axis in inner.view.axes] if isinstance(inner, GatePlot) else []
        return dict(zip(("x", "y"), [*shown, HISTOGRAM], strict=False)) if shown else {}

    def _axis_chosen(self, name: str, channel: str) -> None:
        channels = dict.fromkeys((self._channels() | {name: channel}).values())
        if name == "x" and len(channels) == 1:
            channels = dict.fromkeys(reversed(self._channels().values()))  # the axes change places
        self.session.display(gating_channels=[each for each in channels if each])
        self.axes.show_values(self._channels() | {name: channel})

    def _tool_clicked(self, tool: str) -> None:
        self._use(tool if self.tools[tool].isChecked() else "")
        self.inner.setFocus()  # for Esc

    def _use(self, tool: str) -> None:
        for name, toggle in self.tools.items():
            toggle.setChecked(name == tool)
        for canvas in (self.outer, self.inner):
            canvas.use(tool)
        self._show_hint()

    def _give_up(self) -> None:
        self._use("")
        self._await_parent([])
        self._dragging.cancel()
        if self.scene:
            self._show_trial(self.scene)

    def _drawn(self, parent: int | None, regions: list[Region]) -> None:
        self._use("")
        if self.scene is None:
            return
        if self._orphans and parent == self.scene.population:
            edits.insert_parent(self.session, regions[0], self._orphans)
        else:
            edits.add(self.session, parent, regions, self.scene.titles)
        self._to_name = edits.chosen_population(self.session) if len(regions) == 1 else None

    def _moving(self, regions: dict[int, Region]) -> None:
        if scene := self.scene:
            self._dragging.start_soon(lambda progress: scene.trying(regions), self._show_trial)

    def _moved(self, regions: dict[int, Region]) -> None:
        self._dragging.cancel()
        if self.scene is None:
            return
        before = self.session.project.settings
        self.forget()  # a scene that is on its way has the gate where it was
        try:
            edits.move(self.session, regions, self.scope.of(regions))
        except ParameterError as error:
            self._show_trial(self.scene)
            self._refuse(str(error))
            return
        if self.session.project.settings == before:
            self.session.counted.emit({})
        self.refresh()

    def _rename(self) -> None:
        population = self.scene.population if self.scene else None
        if self.name.isModified() and population and population in edits.hierarchy_of(self.session):
            self.name.setModified(False)
            try:
                edits.rename(self.session, population, self.name.text())
            except ParameterError as error:
                self.name.setText(edits.hierarchy_of(self.session).name(population))
                self._refuse(str(error))

    def _lay_out(self) -> None:
        pair = QWidget()
        self._plots = QGridLayout(pair)
        self._plots.setContentsMargins(0, 0, 0, 0)
        self._plots.setSpacing(4)
        self._plots.setRowStretch(0, 1)
        self._plots.setColumnStretch(1, 1)
        parts = zip(
            (self.outer, self.inner),
            self._messages,
            (self.bounds, self.axes),
            self.keepers,
            self.pictures,
            strict=True,
        )
        for column, (canvas, message, below, keep, export) in enumerate(parts):
            message.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._plots.addWidget(canvas, 0, column)
            self._plots.addWidget(message, 0, column)
            row = _row(None, below, None, keep, export)
            # Or the wider of the two rows would make its plot the larger.
            row.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            self._plots.addWidget(row, 1, column)
        self._show_plots("", "Reading…", None)
        self.name.setMaximumWidth(170)
        tools = _row(self.name, *self.tools.values(), None, self.scope)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 2)
        layout.setSpacing(4)
        for widget in (tools, self.look, self.inserting, pair, self.problem, self.hint):
            layout.addWidget(widget, widget is pair)
        self.problem.hide()
        self.inserting.hide()


def _row(*widgets: QWidget | None) -> QWidget:
    """None is a gap that takes the spare room."""
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return row


def _set_shown(widget: QWidget, shown: bool) -> None:
    # Even a call that changes nothing would lay the page out again.
    if widget.isHidden() == shown:
        widget.setVisible(shown)
