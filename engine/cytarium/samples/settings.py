"""How DEEF estimates each sample's distribution."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from cytarium.parameters import Parameters, Seed, Tag

WIDEST_AUTOMATIC_GRID = 4
WIDEST_GRID = 6
MOST_GRID_EVENTS = 50_000
_GRID_SETTINGS = ("grid_points", "alpha", "neighbors")

AS_PUBLISHED = {
    "estimator": "grid",
    "grid_points": 20,
    "alpha": 0.05,
    "neighbors": 800,
    "power": 1.0,
}


class MapSettings(Parameters):
    estimator: Literal["auto", "grid", "landmark"] = Field(
        "auto",
        title="Estimator",
        description="The paper's grid suits a few markers, and landmarks any number. Auto takes "
        f"the grid for up to {WIDEST_AUTOMATIC_GRID}, or {WIDEST_GRID} if its settings change.",
    )
    grid_points: Annotated[int | None, Tag.ADVANCED] = Field(
        None,
        ge=2,
        le=1000,
        title="Grid points",
        description="Steps along each marker. Automatic: fewer, the more markers and samples.",
    )
    alpha: Annotated[float, Tag.ADVANCED] = Field(
        0.001,
        ge=0,
        lt=0.5,
        title="Tail share (α)",
        description="The share of a sample that may lie beyond each end of the grid. A population "
        "rarer than this can be cut off.",
    )
    neighbors: Annotated[float, Tag.ADVANCED] = Field(
        0.02,
        gt=0,
        title="Neighbours",
        description="How many events the grid's density is smoothed over: below 1 a share of each "
        "sample, otherwise the paper's fixed k, which confuses event count with biology.",
    )
    power: Annotated[float, Tag.ADVANCED] = Field(
        0.5,
        ge=0.1,
        le=1,
        title="Power",
        description="Densities are raised to this before they are compared. At the paper's 1 the "
        "largest population rules; at 0.5 rare ones count too.",
    )
    landmarks: Annotated[int, Tag.ADVANCED] = Field(
        512,
        ge=8,
        le=4096,
        title="Landmarks",
        description="How many typical events the landmark estimator describes the samples by.",
    )
    use_all_events: Annotated[bool, Tag.ADVANCED] = Field(
        False,
        title="Use all events",
        description=f"Otherwise the grid takes {MOST_GRID_EVENTS:,} events of a larger sample at "
        "random. Landmarks and a fixed k always use all.",
    )
    seed: Seed = 0

    @field_validator("neighbors")
    @classmethod
    def _share_or_whole(cls, neighbors: float) -> float:
        if neighbors > 1 and neighbors != int(neighbors):
            raise ValueError("Give a share below 1, or a whole number of events")
        return neighbors

    def takes_grid(self, markers: int) -> bool:
        if self.estimator != "auto":
            return self.estimator == "grid"
        return markers <= (WIDEST_GRID if self.describes_grid else WIDEST_AUTOMATIC_GRID)

    @property
    def most_grid_events(self) -> int | None:
        return None if self.use_all_events or self.neighbors >= 1 else MOST_GRID_EVENTS

    @property
    def describes_grid(self) -> bool:
        """Whether a setting was changed that only the grid has."""
        usual = MapSettings()
        return any(getattr(self, name) != getattr(usual, name) for name in _GRID_SETTINGS)
