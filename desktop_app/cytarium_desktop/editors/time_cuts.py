"""The acquisition page: the check's table and traces, on which stretches of time are cut."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from cytarium.prepare.acquisition import Acquisition
from cytarium.prepare.time_cuts import Span, TimeCuts
from cytarium.report.catalogue import Made
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.views.page_view import PageView
from cytarium_desktop.widgets.buttons import button
from cytarium_desktop.widgets.text import plain_label

STEP = "time_cuts"
HINT = "Drag a shaded cut or its edges. Its events are left out of everything."
SHADE = (213, 94, 0, 60)


class AcquisitionEditor(SessionView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.page = PageView(session, (("acquisition", "against_time"),))
        self.traces = self.page.panes["against_time"]
        self.traces.made.connect(self._made)
        self.shades: list[Any] = []
        self._sample = ""
        self._seen: Acquisition | None = None
        self.add = button("Add a cut", self._add)
        self.clear = button("Remove its cuts", lambda: self._set([]))
        self.cut_all = button(
            "Cut all unsteady time",
            self._cut_unsteady,
            "In every sample, cut the stretches that are marked with dots.",
        )
        bar = QHBoxLayout()
        bar.setContentsMargins(8, 0, 8, 4)
        bar.addWidget(plain_label(HINT, "note"), 1)
        for each in (self.add, self.clear, self.cut_all):
            bar.addWidget(each)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.page, 1)
        layout.addLayout(bar)

    @property
    def _cuts(self) -> TimeCuts:
        cuts = self.session.project.settings[STEP]
        assert isinstance(cuts, TimeCuts)
        return cuts

    @property
    def _check(self) -> Acquisition | None:
        run = self.session.project.current_run("acquisition")
        return run.result if run else None

    def refresh(self) -> None:
        traces = self._check.traces if self._check else {}
        self.add.setEnabled(self._sample in traces and len(traces[self._sample].counts) > 0)
        self.clear.setEnabled(bool(self._cuts.spans(self._sample)))
        self.cut_all.setEnabled(any(trace.unsteady_spans for trace in traces.values()))

    def _made(self, made: Made) -> None:
        self._sample = dict(made.options)["sample"]
        if (check := self._check) and check is not self._seen:
            # A new check opens on what it found.
            self._seen = check
            unsteady = [name for name, trace in check.traces.items() if trace.unsteady_spans]
            if unsteady and self._sample not in unsteady:
                self.session.display(sample=unsteady[0])
        for shade in self.shades:
            if box := shade.getViewBox():
                box.removeItem(shade)
        self.shades = []
        for plot in self.traces.figure_view.plots:
            for place, span in enumerate(self._cuts.spans(self._sample)):
                shade = pg.LinearRegionItem(span, brush=SHADE, pen=pg.mkPen(SHADE[:3], width=2))
                shade.place = place
                shade.sigRegionChangeFinished.connect(self._dragged)
                plot.vb.addItem(shade, ignoreBounds=True)
                self.shades.append(shade)
        self.refresh()

    def _dragged(self, shade: Any) -> None:
        spans = self._cuts.spans(self._sample)
        spans[shade.place : shade.place + 1] = [shade.getRegion()]
        self._set(spans)

    def _add(self) -> None:
        if self._check:
            spans = self._cuts.spans(self._sample)
            self._set([*spans, self._check.traces[self._sample].next_cut(spans)])

    def _set(self, spans: list[Span]) -> None:
        cuts = self._cuts.with_spans(self._sample, spans)
        self.session.set(f"Change the cuts of {self._sample}", STEP, **dict(cuts))

    def _cut_unsteady(self) -> None:
        if self._check:
            cuts = self._check.with_unsteady_cut(self._cuts)
            self.session.set("Cut unsteady time", STEP, **dict(cuts))
