"""The settings of clustering."""

from typing import Annotated, Literal

from pydantic import Field

from cytarium.cells.expression.pacing import Weighting
from cytarium.parameters import InFormat1, Parameters, Seed, Tag
from cytarium.prepare.expression.batches import AUTO, NONE
from cytarium.prepare.measurements import PopulationName

Method = Literal["default", "scspac", "sscspac", "nmf", "onmf", "l21nmf", "kmeans", "leiden"]

METHOD_NAMES: dict[Method, str] = {
    "default": "Cytarium default",
    "scspac": "scSPaC",
    "sscspac": "sscSPaC",
    "nmf": "NMF",
    "onmf": "Orthogonal NMF",
    "l21nmf": "l2,1-NMF",
    "kmeans": "k-means",
    "leiden": "Leiden, as in Scanpy",
}
PACED_METHODS = ("default", "scspac", "sscspac")
# Sections 2.2 and 2.4 of the scSPaC paper, to the letter wherever that can be run.
AS_PUBLISHED = {"method": "scspac", "cell_total": "raw", "weighting": "soft", "random_starts": True}


class ClusterParameters(Parameters):
    method: Method = Field(
        "default",
        title="Method",
        description="The default is Cytarium's own, and scored best on the benchmark sets. The "
        "others are the scSPaC paper's two methods and its baselines.",
    )
    population: Annotated[PopulationName, InFormat1(None)] = None
    batch: Annotated[str, InFormat1(NONE)] = Field(
        AUTO,
        title="Batch",
        description="The column of the sheet or of the cells whose groups are integrated. auto "
        "takes any that are named like a batch and then the sample, and none integrates nothing.",
    )
    gene_count: int | None = Field(
        None,
        ge=2,
        le=50_000,
        title="Genes",
        description="How many of the most variable genes to use.",
    )
    k: Annotated[int | None, Tag.ADVANCED] = Field(
        None,
        ge=1,
        title="Clusters to fit",
        description="The paper's methods fit one factor per cluster. If this is not set, they "
        "take Leiden's estimate. The default method does not need it.",
    )
    find_rare: Annotated[bool, Tag.ADVANCED, InFormat1(False)] = Field(
        True,
        title="Find rare populations",
        description="Link each cell to fewer neighbours, and search all cells for types too "
        "rare to be in the random draw of a large set.",
    )
    k_by: Annotated[Literal["evidence", "silhouette"], Tag.ADVANCED, InFormat1("silhouette")] = (
        Field(
            "evidence",
            title="Choose K by",
            description="evidence keeps distinct groups apart, however small, and joins those that "
            "noise could explain. silhouette only takes the tree's best cut.",
        )
    )
    pacing: Annotated[bool, Tag.ADVANCED] = Field(
        True,
        title="Self-pacing",
        description="Let typical cells shape the factors before unusual ones.",
    )
    hold_back: Annotated[bool, Tag.ADVANCED, InFormat1(False)] = Field(
        True,
        title="Doublets and damaged cells last",
        description="Place them once the factors are fitted, and let them only follow their "
        "neighbours into clusters.",
    )
    weighting: Annotated[Weighting, Tag.ADVANCED] = Field(
        "hard",
        title="Weights",
        description="Hard weights take a cell in or leave it out. Soft weights fade it in.",
    )
    first_share: Annotated[float, Tag.ADVANCED] = Field(
        0.6,
        ge=0.1,
        le=1,
        title="Share of cells at first",
        description="The share of the cells that the first stage admits.",
    )
    share_step: Annotated[float, Tag.ADVANCED] = Field(
        0.1,
        ge=0.01,
        le=1,
        title="Share added per stage",
        description="The share of the cells that each later stage adds.",
    )
    cell_total: Annotated[Literal["10000", "median", "raw"], Tag.ADVANCED, InFormat1("10000")] = (
        Field(
            "10000",
            title="Counts per cell",
            description="What the paper's methods scale each cell's counts to before the log: "
            "10,000, or those of the median cell. raw leaves them, as the paper does, and then "
            "cells of unlike depth fall into different clusters.",
        )
    )
    random_starts: Annotated[bool, Tag.ADVANCED, InFormat1(False)] = Field(
        False,
        title="Random starts",
        description="Fit the paper's methods by its multiplicative updates from random factors, "
        "and start k-means once, so that each seed ends somewhere else.",
    )
    leiden_resolution: Annotated[float, Tag.ADVANCED] = Field(
        1.0,
        gt=0,
        le=100,
        title="Leiden resolution",
        description="Without K, higher values make the Leiden baseline find more clusters, and the "
        "paper's methods take its number. The default method does not use it.",
    )
    seed: Seed = 0

    @property
    def fits_k(self) -> bool:
        """Whether the method is fitted for one number of clusters."""
        return self.method != "default"

    @property
    def paced(self) -> bool:
        return self.pacing and self.method in PACED_METHODS

    @property
    def used_batch(self) -> str:
        return self.batch if self.method == "default" else NONE

    def unused(self) -> set[str]:
        used = {
            "k": self.fits_k,
            "cell_total": self.fits_k,
            "random_starts": self.fits_k and self.method != "leiden",
            **dict.fromkeys(("batch", "find_rare", "k_by"), self.method == "default"),
            "hold_back": self.method == "default" and self.pacing,
            "pacing": self.method in PACED_METHODS,
            **dict.fromkeys(("weighting", "first_share", "share_step"), self.paced),
            # Given K, the baseline only starts its search for a resolution from this one.
            "leiden_resolution": self.fits_k and self.k is None,
        }
        return {name for name in used if not used[name]}
