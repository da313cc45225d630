"""Saving and copying what a pane shows."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QMenu, QToolButton

from cytarium.io.tables.writing import as_text
from cytarium.progress import Progress
from cytarium.report.figures.figure import Figure
from cytarium.report.figures.numbers import numbers_of
from cytarium.report.files.export import (
    PICTURES,
    TABLES,
    PictureOptions,
    export,
    picture,
    refuse_data_file,
)
from cytarium.report.output import Output
from cytarium_desktop.session.session import Session
from cytarium_desktop.views.print_dialog import PrintDialog
from cytarium_desktop.widgets import dialogs


class ExportButton(QToolButton):
    """Disabled while the pane shows a preview or an out-of-date result."""

    def __init__(self, session: Session, output: Output) -> None:
        super().__init__(autoRaise=True, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setText("Export ")
        self._session, self._output = session, output
        self._value: Any = None
        menu = QMenu(self)
        self._picture_actions = [
            menu.addAction("Save picture…", lambda: self._save(PICTURES)),
            menu.addAction("Save at a size…", self._save_sized),
            menu.addAction("Copy picture", self._copy_picture),
        ]
        menu.addAction("Save numbers…", lambda: self._save(TABLES))
        menu.addAction("Copy numbers", self._copy_numbers)
        self.setMenu(menu)
        self.offer(None)

    def offer(self, value: Any) -> None:
        self._value = value
        self.setEnabled(value is not None)
        # The menu may be open when the value goes out of date.
        for action in self.menu().actions():
            action.setEnabled(value is not None)
        for action in self._picture_actions:
            action.setEnabled(isinstance(value, Figure))
            action.setVisible(isinstance(value, Figure))

    def _save_sized(self) -> None:
        dialog = PrintDialog(self, self._output, self._value)
        dialog.accepted.connect(lambda: self._save(PICTURES, dialog.options, dialog.figure))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _save(
        self,
        formats: Mapping[str, str],
        options: PictureOptions | None = None,
        figure: Figure | None = None,
    ) -> None:
        output, value, project = self._output, figure or self._value, self._session.project
        if path := dialogs.choose_destination(self, f"Save {output.title}", output.name, formats):

            def write(progress: Progress) -> None:
                refuse_data_file(project, path)
                export(output, value, path, progress, options)

            self._session.work(f"Writing {path.name}", write)

    def _copy_picture(self) -> None:
        output, value = self._output, self._value
        self._session.work(
            "Copying",
            lambda _: QImage.fromData(picture(output, value, "png")),
            QGuiApplication.clipboard().setImage,
        )

    def _copy_numbers(self) -> None:
        value = self._value
        self._session.work(
            "Copying",
            lambda progress: as_text(
                numbers_of(value) if isinstance(value, Figure) else value, "\t", progress
            ),
            QGuiApplication.clipboard().setText,
        )
