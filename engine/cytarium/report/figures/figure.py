"""A figure as plain numbers. pyqtgraph draws it on screen and matplotlib into files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from cytarium.arrays import Array, Integers

if TYPE_CHECKING:
    import pandas as pd

    from cytarium.prepare.scales.scale import Scale

Limits = tuple[float, float]

Colour = int | str | None
"""A place in the palette, "#RRGGBB", `INK`, or None for a neutral grey."""

INK = "ink"  # the colour of text, which follows the window's theme

Ramp = Literal["sequential", "ordered", "density", "expression"]


@dataclass(frozen=True)
class Axis:
    """`ticks` are (position, text) pairs for categories. Without them it finds its own.

    With a `scale`, ticks and typed limits are in instrument units. `limits` are the positions that
    the axis spans, by default those of the data, and `viewport` is the part of it that is shown.
    """

    label: str = ""
    ticks: Sequence[tuple[float, str]] | None = None
    limits: Limits | None = None
    hidden: bool = False
    scale: Scale | None = None
    viewport: Limits | None = None
    zooms: bool = True  # a histogram's heights do not


@dataclass(frozen=True)
class Categories:
    """One of `names` per item, by its index. A negative code is drawn in grey.

    `colours` has one for each name. Without it, a name takes that of its place in the palette.
    """

    title: str
    codes: Integers
    names: Sequence[str]
    colours: Sequence[Colour] | None = None


@dataclass(frozen=True)
class Gradient:
    """A number per item. Signed values get a diverging map centred on zero; NaN is left blank.

    `ticks` are (value, text) pairs for its bar, where the values are roots or logarithms.
    """

    title: str
    values: Array
    signed: bool = False
    limits: Limits | None = None
    ramp: Ramp = "sequential"
    ticks: Sequence[tuple[float, str]] | None = None


@dataclass(frozen=True)
class Shares:
    """Sizes for points on a grid of step 1: a dot's area is its share, and at 1 dots touch."""

    title: str
    values: Array


@dataclass(frozen=True)
class Pick:
    """Clicking item i sets the figure option `option` to `values[i]`, in every figure.

    Several options, with spaces between them, take a tuple.
    """

    option: str
    values: Sequence[Any] | Array


@dataclass(frozen=True)
class Points:
    """`size` is a diameter in pixels; None suits it to their number. `labels` show on hover."""

    x: Array
    y: Array
    colour: Colour | Categories | Gradient = 0
    shape: Categories | None = None
    size: float | Array | Shares | None = None
    labels: Sequence[str] | None = None
    pick: Pick | None = None
    name: str = ""
    ring: bool = False  # an outline in the text colour, to mark what is selected


@dataclass(frozen=True)
class Line:
    """NaN breaks the line. A `name` puts it in the legend."""

    x: Array
    y: Array
    colour: Colour = None
    name: str = ""
    dashed: bool = False
    width: float = 1.5


@dataclass(frozen=True)
class Fill:
    """An outline with its inside coloured, such as a histogram or a band. NaN starts another."""

    x: Array
    y: Array
    colour: Colour = 0
    name: str = ""
    opacity: float = 0.45
    outlined: bool = True
    inked: bool = False  # outlined in the colour of text, to stand out from its like


@dataclass(frozen=True)
class Bars:
    """Upright bars from `base` to `base + height`, centred on `x`."""

    x: Array
    height: Array
    colour: Colour | Categories = 0
    base: Array | float = 0.0
    width: float = 0.8
    name: str = ""
    pick: Pick | None = None


@dataclass(frozen=True)
class Image:
    """`colour.values[row, column]`, row 0 at the bottom. The spans run from edge to edge.

    `opacity`, from 0 to 1 for each value, fades those that mean little.
    """

    colour: Gradient
    x_span: Limits
    y_span: Limits
    opacity: Array | None = None


@dataclass(frozen=True)
class Labels:
    """Texts centred on fixed places. One that has no room beside the earlier ones is left out."""

    x: Array
    y: Array
    texts: Sequence[str]


@dataclass(frozen=True)
class Callout:
    """A name for the points `x`, `y`, which is put near them where it covers least.

    Of equal places it takes the nearest to `anchor`. One that has a `key` can be dragged, and
    then keeps an `offset` from its anchor, in shares of the axes' limits.
    """

    text: str
    x: Array
    y: Array
    anchor: tuple[float, float]
    key: str = ""
    offset: tuple[float, float] | None = None
    among: bool = False  # it would mislead anywhere but among its points, as a quadrant's would
    colour: Colour = None  # that of its points, for a stripe before the text
    outline: bool = False  # it names an area that is drawn with an outline

    @property
    def identity(self) -> str:
        return self.key or self.text


@dataclass(frozen=True)
class Handle:
    """Something to drag: a line across one axis, or a point on both.

    `x` and `y` are (field, position). The fields are parameters of `step`, else figure options.
    With a `scale`, they take the value that lies at the position.
    """

    x: tuple[str, float] | None = None
    y: tuple[str, float] | None = None
    step: str | None = None
    scale: Scale | None = None


Layer = Points | Line | Fill | Bars | Image | Labels | Callout | Handle


@dataclass(frozen=True)
class Plot:
    """`margin` has texts for positions on y, such as each row's count, to write on the right."""

    layers: Sequence[Layer]
    x: Axis = Axis()
    y: Axis = Axis()
    title: str = ""
    legend: bool = True
    equal_aspect: bool = False  # a unit is as long on both axes
    square: bool = False
    margin: Axis | None = None
    colour_bars: bool = True


@dataclass(frozen=True)
class Figure:
    """Plots in rows of `columns`, or of as many as suit the room; a plot of None leaves a gap.

    A legend, a colour bar or an axis that plots share is drawn once.
    `numbers` is what "save the numbers" writes, where the layers' own would not serve.
    `title` says what is shown, where the output's own title could not: "CD69 in T cells by dose".
    `hint` tells how to work it in the window, and stays out of files.
    """

    plots: Sequence[Plot | None]
    columns: int | None = 1
    caption: str = ""
    numbers: pd.DataFrame | None = None
    title: str = ""
    hint: str = ""
    chosen: Mapping[str, Any] | None = None  # what automatic options came to, to keep it by
