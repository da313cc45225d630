import numpy as np

from cytarium.report.figures.figure import Figure, Plot, Points
from cytarium.report.files import painter

FIGURE = Figure([Plot([Points(*np.random.default_rng(0).random((2, 50)))], title="θ")])


def test_the_painter_draws_what_this_process_would(monkeypatch):
    expected = painter.ordered(FIGURE)()
    monkeypatch.setattr(painter, "_painted", None)
    monkeypatch.setattr(painter.Future, "cancel", lambda _: False)
    with painter.painting_aside():
        assert painter.ordered(FIGURE)() == expected


def test_a_painter_that_ends_early_loses_no_picture(monkeypatch):
    monkeypatch.setattr(painter, "COMMAND", "--version")
    monkeypatch.setattr(painter.Future, "cancel", lambda _: False)
    with painter.painting_aside():
        png, _ = painter.ordered(FIGURE)()
    assert png.startswith(b"\x89PNG")
