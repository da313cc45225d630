"""What the window holds while a project is open: the docks and the pages."""

from typing import cast

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QStackedWidget, QToolBar

from cytarium.workflow.step import Mode, Step
from cytarium_desktop.docks.runs_dock import RunsDock
from cytarium_desktop.docks.step_panel import StepPanel
from cytarium_desktop.docks.steps_dock import StepsDock
from cytarium_desktop.jobs import cancel_tasks
from cytarium_desktop.session import Session
from cytarium_desktop.turns import in_turn
from cytarium_desktop.views.page_tabs import PageTabs

GROUPS = ("Data", "Preprocessing", "Clustering", "DEEF")
DOCK_WIDTH = 330


class Workspace(QStackedWidget):
    """Choosing a group on the toolbar, or raising its dock, shows both its dock and its pages."""

    def __init__(
        self,
        window: QMainWindow,
        toolbar: QToolBar,
        menu: QMenu,
        session: Session,
        first: str | None,
    ) -> None:
        super().__init__()
        self._window = window
        self.docks: dict[str, QDockWidget] = {}
        self.tabs: dict[str, PageTabs] = {}
        self._session = session
        self._steps: dict[str, list[Step]] = {}
        self._layout_key = f"layout/{session.project.kind}"
        self.group_actions = QActionGroup(self)
        for group in GROUPS:
            steps = [step for step in session.project.steps.values() if _in_dock(step, group)]
            tabs = PageTabs(session, group)
            if steps and tabs.count():
                self.tabs[group] = tabs
                self.addWidget(tabs)
                self._steps[group] = steps
                self._add_dock(group)
                action = self.group_actions.addAction(group)
                action.setCheckable(True)
                action.setShortcut(f"Ctrl+{len(self.tabs)}")
                action.triggered.connect(lambda _=False, group=group: self.show_group(group))
        self._add_dock("Runs").setWidget(RunsDock(session))
        toolbar.addActions(self.group_actions.actions())
        menu.addActions([dock.toggleViewAction() for dock in self.docks.values()])
        menu.addAction("Reset the layout", self.reset_layout).setParent(self)
        window.tabifiedDockWidgetActivated.connect(self._dock_raised)
        first = first or next(iter(self.tabs))
        self.setCurrentWidget(self.tabs[first])
        self.reset_layout()
        if remembered := QSettings().value(self._layout_key):
            window.restoreState(cast(QByteArray, remembered))
            self.show_group(first)

    def panel(self, step: str) -> StepPanel:
        return self._dock_of(step).panels[step]

    def reveal(self, step: str, field: str | None = None) -> None:
        """Unfold a step in its dock, and bring it or one of its fields into view."""
        dock, panel = self._dock_of(step), self.panel(step)
        dock.folds[step].button.setChecked(True)
        panel.reveal(field)
        wanted = panel.row(field) if field else panel.run_button
        QTimer.singleShot(0, dock, lambda: dock.ensureWidgetVisible(wanted))

    def show_group(self, group: str) -> None:
        self.setCurrentWidget(self.tabs[group])
        self.group_actions.actions()[list(self.tabs).index(group)].setChecked(True)
        self.docks[group].show()
        self.docks[group].raise_()
        self._fill_in_turn()

    def reset_layout(self) -> None:
        first, *others = self.docks.values()
        for dock in self.docks.values():
            dock.setFloating(False)
            self._window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
        for dock in others:
            self._window.tabifyDockWidget(first, dock)
        for dock in self.docks.values():
            dock.show()
        self._window.resizeDocks([first], [DOCK_WIDTH], Qt.Orientation.Horizontal)
        self.show_group(list(self.tabs)[self.currentIndex()])

    def take_down(self) -> None:
        self._steps.clear()  # Nothing is to be filled from here on.
        QSettings().setValue(self._layout_key, self._window.saveState())
        self._window.tabifiedDockWidgetActivated.disconnect(self._dock_raised)
        for widget in (*self.docks.values(), self):
            cancel_tasks(widget)
            widget.hide()
        pages = [page for tabs in self.tabs.values() for page in tabs.built.values()]
        for part in (*pages, *self.docks.values(), self):
            in_turn(part, part.deleteLater)
        for dock in self.docks.values():
            self._window.removeDockWidget(dock)
            # Until it is deleted, it must not be taken for the next project's dock of its name.
            dock.setObjectName("")
        for action in self.group_actions.actions():
            action.setVisible(False)

    def _dock_of(self, step: str) -> StepsDock:
        return self._filled(self._session.project.steps[step].dock)

    def _filled(self, group: str) -> StepsDock:
        """A dock's forms are built when it is first seen, so that opening data is quick."""
        content = self.docks[group].widget()
        if not isinstance(content, StepsDock):
            content = StepsDock(self._session, self._steps[group])
            self.docks[group].setWidget(content)
        return content

    def _fill_in_turn(self) -> None:
        in_turn(self, self._fill_those_seen)

    def _fill_those_seen(self) -> None:
        for group in self._steps:
            current = self.tabs[group] is self.currentWidget()
            if current or not self.docks[group].visibleRegion().isEmpty():
                self._filled(group)

    def _add_dock(self, title: str) -> QDockWidget:
        dock = self.docks[title] = QDockWidget(title, self._window)
        dock.setObjectName(title)
        dock.setMinimumWidth(DOCK_WIDTH - 30)
        dock.visibilityChanged.connect(self._fill_in_turn)
        return dock

    def _dock_raised(self, dock: QDockWidget) -> None:
        if dock.objectName() in self.tabs:
            self.show_group(dock.objectName())


def _in_dock(step: Step, dock: str) -> bool:
    has_a_button = step.imports or step.mode in (Mode.REQUESTED, Mode.LIVE)
    return step.dock == dock and bool(has_a_button or step.parameters.plain_fields())
