"""Qt reads markup in labels, tooltips and menus. These keep users' text as text."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel


def plain_label(text: str = "", role: str = "") -> QLabel:
    """A wrapping label. The style sheet knows the roles heading, note, error, notice and right."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setProperty("role", role)
    label.setText(text)
    return label


def show_text(label: QLabel, text: str) -> None:
    """An empty label takes no room."""
    # Even a call that changes nothing would lay the page out again.
    if (label.text(), label.isHidden()) != (text, not text):
        label.setText(text)
        label.setVisible(bool(text))


def tooltip(text: str) -> str:
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def menu_text(text: str) -> str:
    return text.replace("&", "&&")
