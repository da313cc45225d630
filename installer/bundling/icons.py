"""Draws the icon in the formats of Windows and macOS, from the one SVG."""

from importlib.resources import files

from installer.bundling import ICON
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

PIXELS = 1024


def write_icons() -> None:
    image = QImage(PIXELS, PIXELS, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(files("cytarium_resources") / "icon.svg")).render(painter)
    image.save(str(ICON.with_suffix(".png")))
    with Image.open(ICON.with_suffix(".png")) as drawn:
        for suffix in (".ico", ".icns"):
            drawn.save(ICON.with_suffix(suffix))


if __name__ == "__main__":
    write_icons()
