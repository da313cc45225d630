"""A page's texts apart from its graphics. Each format then sets them in its own way."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cytarium.report.figures.layout import Layout
from cytarium.report.figures.lettering import Text
from cytarium.report.figures.plot_grid import Frame
from cytarium.report.figures.rulers import Ruler
from cytarium.report.layouts.page import Page
from cytarium.report.layouts.sizing import texts_in

# In ems: from one line to the next, and from a line's middle down to its baseline.
PITCH, BASELINE = 1.2, 0.35

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f]")  # No font has them, and SVG forbids them.


def words_of(page: Page) -> list[tuple[Text, bool]]:
    """Each text at its place on the page, and whether it is bold."""
    plain = (
        text._replace(x=text.x + part.left, y=text.y + part.top)
        for part in page.parts
        for text in texts_in(part.layout)
    )
    pairs = [*((text, True) for text in page.bold), *((text, False) for text in plain)]
    return [(text._replace(text=_CONTROLS.sub(" ", text.text)), bold) for text, bold in pairs]


def lines_of(text: Text) -> Iterator[Text]:
    """Each anchored on its baseline, so that neighbours stand level whatever their letters."""
    lines = text.text.split("\n")
    for place, line in enumerate(lines):
        down = (BASELINE + PITCH * (place - (len(lines) - 1) / 2)) * text.size
        x, y = (text.x + down, text.y) if text.turned else (text.x, text.y + down)
        if line.strip():
            yield text._replace(text=line, x=x, y=y)


def wordless(layout: Layout) -> Layout:
    def blank(text: Text) -> Text:
        return text._replace(text="")

    def ruler(given: Ruler) -> Ruler:
        return replace(
            given, ticks=(), marks=np.union1d(given.marks, [at for at, _ in given.ticks])
        )

    def frame(given: Frame) -> Frame:
        return replace(
            given,
            x=ruler(given.x),
            y=ruler(given.y),
            title=blank(given.title),
            x_label=blank(given.x_label),
            y_label=blank(given.y_label),
            margin=(),
            labels=[replace(label, text=blank(label.text)) for label in given.labels],
        )

    frames = [*map(frame, layout.frames)]
    return replace(layout, frames=frames, key=replace(layout.key, texts=()), texts=())
