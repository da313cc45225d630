import numpy as np
import pytest

from cytarium.prepare.scales.scale import Scale
from cytarium.report.figures.adjustments import Adjustments, adjusted, whole_caption
from cytarium.report.figures.drawing import drawn
from cytarium.report.figures.figure import (
    Axis,
    Bars,
    Callout,
    Categories,
    Figure,
    Fill,
    Gradient,
    Image,
    Labels,
    Plot,
    Points,
    Shares,
)
from cytarium.report.figures.layout import lay_out
from cytarium.report.figures.lettering import Lettering, shortened
from cytarium.report.figures.palette import diameter_of
from cytarium.report.figures.rulers import ruler
from figure_checks import faults_of, texts_of

LETTERING = Lettering(10, 7, lambda line: 0.6 * len(line))
RANDOM = np.random.default_rng(0)
LONG = [f"2024-03-11_spleen_mouse {m}_OVA_{d} nM_stained" for m in (1, 2, 11) for d in (0, 0.5, 5)]
ASINH = Axis("CD4 · PE-A", limits=(-2, 8), scale=Scale(kind="asinh", cofactor=150))
CENTRES = RANDOM.uniform(-1, 7, (9, 2))
CODES = np.repeat(np.arange(9), [900] * 8 + [12])
X, Y = (CENTRES[CODES] + RANDOM.normal(0, 0.15, (len(CODES), 2))).T
CLOUD = Points(X, Y, Categories("Sample", CODES, LONG))
NAMED = [
    Callout(f"Type {c} cells", X[c == CODES], Y[c == CODES], tuple(CENTRES[c]), str(c))
    for c in range(9)
]
NAMES = Axis("Sample", list(enumerate(LONG)), (-0.5, 8.5))
ROWS, COLUMNS = np.indices((9, 9)).reshape(2, -1)
SHARES = RANDOM.random(81)
FIGURES = {
    "labels": Figure(
        [Plot([CLOUD, *NAMED], ASINH, ASINH, LONG[0], square=True)], 1, " ".join(LONG)
    ),
    "multiples": Figure([Plot([CLOUD], ASINH, ASINH, name, square=True) for name in LONG], None),
    "bars": Figure([Plot([Bars(np.arange(9), 1e-7 * np.arange(9))], NAMES, Axis(LONG[0]))] * 2, 2),
    "dots": Figure(
        [
            Plot(
                [Points(ROWS, COLUMNS, Gradient(LONG[0], SHARES), size=Shares("Cells", SHARES))],
                NAMES,
                NAMES,
            )
        ]
    ),
    "cells": Figure(
        [
            Plot(
                [
                    Image(Gradient("level", SHARES.reshape(9, 9)), (-0.5, 8.5), (-0.5, 8.5)),
                    Labels(ROWS, COLUMNS, ["123,456"] * 81),
                    Fill(np.array([0, 1, 1, np.nan, 2, 3, 3]), np.arange(7.0), 1, "band"),
                ],
                y=NAMES,
                margin=Axis("Events", [(row, "1,000,000") for row in range(9)]),
            )
        ]
    ),
}


@pytest.mark.parametrize("width", [85, 180])
@pytest.mark.parametrize("name", FIGURES)
def test_no_text_is_cut_off_tiny_or_on_another(name, width):
    canvas = drawn(FIGURES[name], "A title", width)
    assert canvas.get_figwidth() * 25.4 == pytest.approx(width)
    assert faults_of(canvas) == []


@pytest.mark.parametrize("size", [(1, 1), (115, 115), (900, 120), (120, 900)])
def test_any_room_gives_every_plot_an_area(size):
    for figure in FIGURES.values():
        frames = lay_out(figure, *size, LETTERING).frames
        assert len(frames) == len(figure.plots) and all(min(f.area[2:]) > 0 for f in frames)


def test_a_table_too_wide_for_its_names_is_turned_with_each_value_at_its_names():
    genes, values = [f"Gene {number}" for number in range(40)], RANDOM.random((3, 40))
    image = Image(Gradient("level", values), (-0.5, 39.5), (-0.5, 2.5))
    figure = Figure([Plot([image], Axis("", [*enumerate(genes)]), Axis("", [*enumerate("ABC")]))])
    (frame,) = lay_out(figure, 240, None, LETTERING).frames
    assert [text for _, text in frame.y.ticks] == genes[::-1]
    assert [text for _, text in frame.x.ticks] == ["C", "B", "A"]
    turned = frame.plot.layers[0].colour.values
    assert (turned[-1, -1], turned[0, -1], turned[0, 0]) == (*values[0, [0, 39]], values[2, 39])
    (wide,) = lay_out(figure, 900, None, LETTERING).frames
    assert [text for _, text in wide.x.ticks] == genes


def test_multiples_are_square_and_share_their_axes_and_legend():
    layout = lay_out(FIGURES["multiples"], 1200, 700, LETTERING)
    assert len({frame.area[2:] for frame in layout.frames}) == 1
    assert layout.frames[0].area.width == layout.frames[0].area.height
    assert len({frame.title.text for frame in layout.frames}) == len(layout.key.swatches) == 9
    columns = len({frame.area.left for frame in layout.frames})
    assert sum(bool(frame.x_label.text) for frame in layout.frames) == columns


def test_labels_keep_off_the_points_and_near_their_own():
    (frame,) = lay_out(FIGURES["labels"], 700, 500, LETTERING).frames
    places = frame.place(X, Y).T
    assert len(frame.labels) == 9
    for label in frame.labels:
        assert sum(label.box.holds(*place) for place in places) <= 10
        assert np.hypot(*(frame.place(*label.callout.anchor) - label.text[1:3])) < 70


def test_a_file_has_the_dragged_label_and_the_typed_limits():
    changes = Adjustments(label_offsets={"0": (0.0, 0.0)}).with_limits(ASINH, (-100, 1e5))
    figure = adjusted(FIGURES["labels"], changes)
    canvas = drawn(figure)
    (box,) = (box for text, box in texts_of(canvas) if text.get_text() == "Type 0 cells")
    axes = canvas.axes[0]
    assert box.get_points().mean(axis=0) == pytest.approx(
        axes.transData.transform(CENTRES[0]), abs=3
    )
    assert axes.get_xlim() == pytest.approx(np.arcsinh([-100 / 150, 1e5 / 150]))
    assert whole_caption(figure).endswith("Only part of the axes' range is shown.")
    assert whole_caption(adjusted(figure, Adjustments())) == figure.caption


def test_a_curved_axis_has_decades_and_their_multiples():
    found = ruler(ASINH, 400, False, LETTERING, 100)
    assert [text for _, text in found.ticks] == ["−10²", "0", "10²", "10³", "10⁴", "10⁵"]
    values = ASINH.scale.invert(found.minor)
    assert sorted(values[(values > 1e3) & (values < 1e4)]) == pytest.approx(np.arange(2, 10) * 1e3)


@pytest.mark.parametrize(
    ("limits", "texts"),
    [
        ((0, 3e-7), ["0", "1×10⁻⁷", "2×10⁻⁷", "3×10⁻⁷"]),
        ((20_000.05, 20_000.35), ["20000.1", "20000.2", "20000.3"]),
        ((-1e5, 2e5), ["−100K", "0", "100K", "200K"]),
    ],
)
def test_ticks_tell_any_values_apart(limits, texts):
    found = ruler(Axis(limits=limits), 100, True, LETTERING, 100)
    assert [text for _, text in found.ticks] == texts


def test_names_lose_what_they_share_and_stay_apart():
    assert shortened(LONG, lambda name: len(name) <= 20)[1] == "…1_OVA_0.5…"
    unbroken = [f"{'x' * 20}{number}{'y' * 20}" for number in range(12)]
    mixed = [*LONG, "unstained", "CD4+ central memory T cells", "CD4- central memory T cells"]
    for names in (LONG, unbroken, mixed):
        for most in (8, 12, 20, 30):
            short = shortened(names, lambda name, most=most: len(name) <= most)
            assert len(set(short)) == len(names) and max(map(len, short)) <= most


@pytest.mark.parametrize("size", [(900, 700), (330, 260)])
def test_the_size_key_has_the_dots_of_its_plot(size):
    layout = lay_out(FIGURES["dots"], *size, LETTERING)
    (frame,) = layout.frames
    shares = np.array([swatch.entry.share for swatch in layout.key.swatches])
    dots = Points(shares, shares, size=Shares("", shares))
    drawn_sizes = diameter_of(dots, frame.side, frame.step) * frame.lettering.pixel
    assert len(shares) == 3
    assert [swatch.size for swatch in layout.key.swatches] == pytest.approx(drawn_sizes)


@pytest.mark.parametrize("seed", range(5))
def test_a_label_hides_no_labelled_point_and_has_a_leader_unless_its_own_is_nearest(seed):
    x, y = np.random.default_rng(seed).normal(0, 1, (2, 10))
    names = [Callout("GENE" * (1 + n % 4), x[[n]], y[[n]], (x[n], y[n])) for n in range(10)]
    axis = Axis(limits=(-8, 8))
    (frame,) = lay_out(
        Figure([Plot([Points(x, y), *names], axis, axis)]), 500, 300, LETTERING
    ).frames
    places = frame.place(x, y).T
    assert len(frame.labels) == 10
    for label in frame.labels:
        box, own = label.box, frame.place(*label.callout.anchor)
        gaps = np.hypot(*(places - places.clip(box[:2], (box.right, box.bottom))).T)
        assert gaps.min() > 3
        assert (label.leader[1] if label.leader else places[gaps.argmin()]) == pytest.approx(own)


def test_a_gates_label_stays_out_of_the_empty_gate_beside_it():
    around = np.linspace(0, 2 * np.pi, 80)
    x, y = (np.clip(1.5 * side(around), -1, 1) for side in (np.cos, np.sin))
    full = Callout("Full gate", x, y, (1, 0), outline=True)
    empty = Callout("Empty gate", 2.1 + x, y, (3, 1), outline=True)
    events = Points(*np.random.default_rng(0).uniform(-1, 1, (2, 20_000)))
    plot = Plot([events, full, empty], Axis(limits=(-1, 3.1)), Axis(limits=(-1, 1)))
    (frame,) = lay_out(Figure([plot]), 500, 300, LETTERING).frames
    (label,) = (label for label in frame.labels if label.callout is full)
    assert frame.position(*label.middle)[0] < 1.1


def test_a_curved_axis_with_one_power_of_ten_has_numbers_all_along():
    scale = Scale(kind="asinh", cofactor=1)
    axis = Axis(limits=tuple(scale.apply([130, 7000])), scale=scale)
    found = ruler(axis, 320, False, LETTERING, 100)
    assert [text for _, text in found.ticks] == ["200", "500", "1K", "2K", "5K"]
    assert scale.invert([at for at, _ in found.ticks]) == pytest.approx([200, 500, 1e3, 2e3, 5e3])
