"""What the window holds while a project is open: the docks and the pages."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QToolBar, QWidget

from cytarium.workflow.step import Step
from cytarium_desktop.docks.runs_dock import RunsDock
from cytarium_desktop.docks.steps_dock import StepsDock
from cytarium_desktop.session import Session
from cytarium_desktop.views.page_tabs import PageTabs

GROUPS = ("Data", "Preprocessing", "Clustering", "DEEF")
DOCK_WIDTH = 330


class Workspace(QStackedWidget):
    """Choosing a group on the toolbar, or raising its dock, shows both its dock and its pages."""

    def __init__(self, window: QMainWindow, toolbar: QToolBar, session: Session) -> None:
        super().__init__()
        self._window = window
        self.docks: dict[str, QDockWidget] = {}
        self.tabs: dict[str, PageTabs] = {}
        self.group_actions = QActionGroup(self)
        for group in GROUPS:
            steps = [step for step in session.project.steps.values() if _in_dock(step, group)]
            tabs = PageTabs(session, group)
            if steps and tabs.count():
                self.tabs[group] = tabs
                self.addWidget(tabs)
                self._add_dock(group, StepsDock(session, steps))
                action = self.group_actions.addAction(group)
                action.setCheckable(True)
                action.setShortcut(f"Ctrl+{len(self.tabs)}")
                action.triggered.connect(lambda _=False, group=group: self.show_group(group))
        self._add_dock("Runs", RunsDock(session))
        toolbar.addActions(self.group_actions.actions())
        window.tabifiedDockWidgetActivated.connect(self._dock_raised)
        self.reset_layout()

    def show_group(self, group: str) -> None:
        self.setCurrentWidget(self.tabs[group])
        self.group_actions.actions()[list(self.tabs).index(group)].setChecked(True)
        self.docks[group].show()
        self.docks[group].raise_()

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
        self._window.tabifiedDockWidgetActivated.disconnect(self._dock_raised)
        for widget in (*self.docks.values(), self):
            widget.hide()
            widget.deleteLater()
        for dock in self.docks.values():
            self._window.removeDockWidget(dock)
        for action in self.group_actions.actions():
            action.setVisible(False)

    def _add_dock(self, title: str, content: QWidget) -> None:
        dock = self.docks[title] = QDockWidget(title, self._window)
        dock.setObjectName(title)
        dock.setWidget(content)
        dock.setMinimumWidth(DOCK_WIDTH - 30)

    def _dock_raised(self, dock: QDockWidget) -> None:
        if dock.objectName() in self.tabs:
            self.show_group(dock.objectName())


def _in_dock(step: Step, dock: str) -> bool:
    return step.dock == dock and bool(step.stored or step.imports or step.parameters.plain_fields())
