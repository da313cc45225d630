"""The tabs of one group of pages. A page is built when it is first shown."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from cytarium.report.catalogue import pages_for
from cytarium_desktop.editors import EDITORS
from cytarium_desktop.session import Session
from cytarium_desktop.text import menu_text
from cytarium_desktop.turns import in_turn
from cytarium_desktop.views.page_view import PageView


class PageTabs(QTabWidget):
    def __init__(self, session: Session, group: str) -> None:
        super().__init__(documentMode=True)
        self.tabBar().setExpanding(False)
        kind = session.project.kind
        self._builders: dict[str, Callable[[], QWidget]] = {}
        self.built: dict[str, QWidget] = {}
        for page in pages_for(kind):
            if page.group == group:
                self._builders[page.title] = partial(PageView, session, page)
        for editor in EDITORS:
            if editor.group == group and kind in editor.kinds:
                self._builders.pop(editor.title, None)
                builders = list(self._builders.items())
                builders.insert(editor.position, (editor.title, partial(editor.widget, session)))
                self._builders = dict(builders)
        for title in self._builders:
            holder = QWidget()
            QVBoxLayout(holder).setContentsMargins(0, 0, 0, 0)
            self.addTab(holder, menu_text(title))
        self.currentChanged.connect(self._build_current)

    @property
    def titles(self) -> list[str]:
        return list(self._builders)

    def page(self, title: str) -> QWidget:
        """Show the page of this title, and return it."""
        self.setCurrentIndex(self.titles.index(title))
        self._build_current()
        return self.built[title]

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        in_turn(self, self._build_if_seen)

    def _build_if_seen(self) -> None:
        if self.isVisible():
            self._build_current()

    def _build_current(self) -> None:
        title = self.titles[self.currentIndex()]
        if title not in self.built and (layout := self.currentWidget().layout()) is not None:
            self.built[title] = self._builders[title]()
            layout.addWidget(self.built[title])
