"""The manual, which is the project's docs/ folder, shown offline."""

from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextCursor, QTextImageFormat
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPushButton, QTextBrowser, QVBoxLayout, QWidget

PICTURE_WIDTH = 820

_PACKED = Path(str(files("cytarium_resources")), "manual")
# A wheel holds a copy of docs/, and a checkout the folder itself.
FOLDER = _PACKED if _PACKED.is_dir() else _PACKED.parents[2] / "docs"


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Cytarium manual")
        self.resize(920, 660)
        self.browser = QTextBrowser()
        self.browser.setSearchPaths([str(FOLDER)])
        self.browser.document().setDocumentMargin(18)
        self.browser.sourceChanged.connect(self._fit_pictures)
        contents, back = QPushButton("Contents"), QPushButton("Back")
        contents.clicked.connect(self.browser.home)
        back.clicked.connect(self.browser.backward)
        self.browser.backwardAvailable.connect(back.setEnabled)
        buttons = QHBoxLayout()
        buttons.addWidget(contents)
        buttons.addWidget(back)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.addLayout(buttons)
        layout.addWidget(self.browser)
        self.browser.setSource(QUrl.fromLocalFile(FOLDER / "README.md"))

    def _fit_pictures(self, source: QUrl) -> None:
        document = self.browser.document()
        cursor = QTextCursor(document)
        while not (cursor := document.find("\ufffc", cursor)).isNull():
            picture: QTextImageFormat = cursor.charFormat().toImageFormat()
            picture.setWidth(PICTURE_WIDTH)
            cursor.setCharFormat(picture)
