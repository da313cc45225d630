"""`cytarium warm-up`: compiles every kernel, by running the steps on a little simulated data."""

import numpy as np
import pandas as pd

from cytarium.api.analysis import Analysis
from cytarium.cli.terminal import say
from cytarium.numerics.binning import stamped, uppermost
from cytarium.numerics.embedding.embed import embed
from cytarium.numerics.kernel import FEW_EVENTS
from cytarium.numerics.neighbours import MOST_POINTS_SEARCHED_EXACTLY, nearest_neighbours
from cytarium.prepare.gates import Ellipse, GateAxis, Polygon
from cytarium.prepare.hierarchy import Gating
from cytarium.prepare.spectral.spectra import Dye, Spectra
from cytarium.prepare.spectral.unmixer import Unmixer
from cytarium.samples.distributions.density import knn_density
from cytarium.simulate.counts import CountDesign, simulate_counts
from cytarium.workflow.kernel_stamp import mark_compiled


def warm_up() -> None:
    """Compile the fast routines now, so that no analysis waits for that. The window does so too."""
    compile_kernels()
    mark_compiled()
    say("Everything is compiled.")


def compile_kernels() -> None:
    """In the order in which a new user is likely to need them."""
    import anndata

    random = np.random.default_rng(0)
    events = Analysis(
        [pd.DataFrame(random.normal(n, 1, (400, 2)), columns=["A", "B"]) for n in range(3)]
    )
    events.run("deef", estimator="landmark")
    events.run("deef", estimator="grid")
    knn_density(random.random((20, 4)), [(0, 1)] * 4, 2)

    counts = simulate_counts(CountDesign(cells=200, genes=200)).counts.tocsc()
    Analysis(anndata.AnnData(counts), kind="cells").update(["embedding", "marker_genes"])

    axes = GateAxis(channel="A"), GateAxis(channel="B")
    polygon = Polygon(axes=axes, vertices=((-9, -9), (9, -9), (0, 9)))
    ellipse = Ellipse(axes=axes, centre=(0, 0), covariance=((9, 0), (0, 9)))
    gating = Gating().added("Polygon", None, polygon).added("Ellipse", None, ellipse)
    events.set("populations", gates=gating.gates)
    events.update(["statistics", "embedding", "spade"])
    large = Analysis([pd.DataFrame(random.normal(0, 1, (FEW_EVENTS + 1, 2)), columns=["A", "B"])])
    large.set("populations", gates=gating.gates)
    large.table("gating")

    x, square = np.zeros(FEW_EVENTS + 1), [(-1.0, 1.0)] * 2
    uppermost(x, x, square, (2, 2))
    stamped(x, x, np.zeros((len(x), 4)), square, (2, 2), 3)

    spectra = Spectra(
        detectors=("A", "B"),
        dyes=(Dye(name="C", spectrum=(1, 0)),),
        autofluorescence=((1, 1), (1, -1)),
        noise=(1, 1),
    )
    Unmixer(spectra).unmix(np.ones((2, 2), np.float32))

    points = random.random((MOST_POINTS_SEARCHED_EXACTLY + 1, 2), np.float32)
    nearest_neighbours(points, 2)
    embed(points[:50], "tsne")

    # Only a large set is searched for rare types.
    rates = random.gamma(0.3, 10, (2, 30))[(np.arange(17_000) < 40).astype(int)]
    Analysis(anndata.AnnData(random.poisson(rates)), kind="cells").update(["clusters"])
