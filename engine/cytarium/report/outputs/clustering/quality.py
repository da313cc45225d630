"""Quality control of cells: its measures pooled, by sample, and on the embedding."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cytarium.arrays import Array
from cytarium.cells.cell_map import CellMap
from cytarium.cells.clusters import Clusters
from cytarium.parameters import Parameters
from cytarium.prepare.expression.doublets import LIKELY
from cytarium.prepare.expression.quality import Metric, Quality
from cytarium.prepare.scales.scale import Scale
from cytarium.report.figures.densities import violin
from cytarium.report.figures.figure import (
    INK,
    Axis,
    Bars,
    Figure,
    Gradient,
    Handle,
    Layer,
    Line,
    Plot,
)
from cytarium.report.output import Output
from cytarium.report.outputs.clustering.embedding import SHORT_NAME, cluster_colours, map_plot

HISTOGRAM_BINS = 50
KNEE_POINTS = 300
DOUBLET_SCORE = "Doublet score"

_LOG, _LINEAR = Scale(kind="log"), Scale()
_FEW = Scale(kind="asinh", cofactor=1)  # heights on which a few cells show beside thousands


def quality_figure(quality: Quality, options: Parameters) -> Figure:
    measured, cells = quality.measured, quality.cells
    caption = [f"{quality.kept.sum():,} of {cells.sum():,} cells are kept."]
    if not cells.all():
        caption.append(f"{np.count_nonzero(~cells):,} other barcodes are empty.")
    plots = []
    for metric in measured.metrics:
        if metric.values is None:
            caption.append(metric.missing)
        else:
            plots.append(_with_limits(quality, metric, metric.values))
    if np.isfinite(measured.doublet_scores).any():
        plot = _histogram(quality, DOUBLET_SCORE, measured.doublet_scores, _LINEAR, (0, 1), _FEW)
        plots.append(replace(plot, layers=[*plot.layers, _upright(plot, [LIKELY])]))
    if (counts := measured.metrics[0].values) is not None:
        plots.append(_knee(quality, counts))
    caption.append("Dashes mark each sample's suggested limits, and likely doublets.")
    return Figure(
        plots,
        None,
        " ".join(caption),
        quality.table()[cells].reset_index(drop=True),
        title="Quality of the cells",
        hint="Drag the solid lines to set limits for all samples.",
    )


def by_sample_figure(quality: Quality, options: Parameters) -> Figure:
    measured, table = quality.measured, sample_table(quality, options)
    samples = Axis("Sample", list(enumerate(table["sample"])), (-0.7, len(table) - 0.3))
    members = [quality.cells & (measured.samples == code) for code in range(len(table))]
    plots = []
    for metric in measured.metrics:
        if metric.values is None:
            continue
        scale, limits = _scale_of(metric), _suggested(quality, metric)
        positions = scale.apply(metric.values)
        span = _span(np.concatenate([positions[quality.cells], limits]))
        layers: list[Layer] = []
        for code, own in enumerate(members):
            if own.any():
                layers += violin(positions[own], code, span, 0, 0, 1)
        x = np.add.outer(np.arange(len(table)), [-0.45, 0.45, np.nan]).ravel()
        layers.append(Line(x, np.repeat(limits, 3), INK, "Suggested limit", dashed=True))
        plots.append(Plot(layers, samples, Axis(metric.title, limits=span, scale=scale)))
    caption = (
        "A suggested limit lies three median absolute deviations to the poor side. It spares small "
        "cells that share genes of their own, such as platelets."
    )
    return Figure(plots, None, caption, table, title="Quality of the cells by sample")


def sample_table(quality: Quality, options: Parameters) -> pd.DataFrame:
    measured, names = quality.measured, quality.measured.expression.sample_names
    counted = {
        "barcodes": np.ones(len(quality.cells), bool),
        "cells": quality.cells,
        "kept": quality.kept,
        "doublets": measured.doublets,
        "damaged": measured.damaged,
    }
    table = pd.DataFrame({"sample": names})
    for name, mask in counted.items():
        table[name] = np.bincount(measured.samples[mask], minlength=len(names))
    for metric in measured.metrics:
        if metric.values is not None:
            values = pd.Series(metric.values[quality.cells])
            table[f"median_{metric.name}"] = values.groupby(
                measured.samples[quality.cells]
            ).median()
            table[f"suggested_{metric.lower or metric.upper}"] = measured.suggested[metric.name]
    return table


def embedding_figure(
    quality: Quality, clusters: Clusters, cell_map: CellMap, options: Parameters
) -> Figure:
    measured, rows = quality.measured, cell_map.rows
    short = max(map(len, clusters.names)) <= SHORT_NAME
    first = map_plot(clusters, cell_map, cluster_colours(clusters, cell_map))
    plots = [replace(first, title="Clusters", legend=False)]
    colours = [_gradient(m, m.values[rows]) for m in measured.metrics if m.values is not None]
    if np.isfinite(scores := measured.doublet_scores[rows]).any():
        colours.append(Gradient(DOUBLET_SCORE, scores, limits=(0, 1), ramp="ordered"))
    plots += [map_plot(clusters, cell_map, colour, labelled=short) for colour in colours]
    numbers = clusters.table(rows).join(measured.table().iloc[rows].reset_index(drop=True))
    numbers[[first.x.label, first.y.label]] = cell_map.positions
    caption = "A cluster that only these measures set apart is likely junk."
    return Figure(plots, None, caption, numbers, title="Quality of the cells on the embedding")


def _scale_of(metric: Metric) -> Scale:
    return _LOG if metric.lower else _LINEAR


def _suggested(quality: Quality, metric: Metric) -> Array:
    return _scale_of(metric).apply(quality.measured.suggested[metric.name].to_numpy(float))


def _span(positions: Array) -> tuple[float, float]:
    low, high = float(np.nanmin(positions)), float(np.nanmax(positions))
    margin = 0.03 * (high - low) or 0.5
    return low - margin, high + margin


def _gradient(metric: Metric, values: Array) -> Gradient:
    scale = _scale_of(metric)
    positions = scale.apply(values)
    low, high = _span(np.quantile(positions, [0.005, 0.995]))
    ticks = [tick for tick in scale.ticks(low, high) if tick[1]]
    return Gradient(metric.title, positions, False, (low, high), "ordered", ticks)


def _with_limits(quality: Quality, metric: Metric, values: Array) -> Plot:
    scale, suggested = _scale_of(metric), _suggested(quality, metric)
    positions = scale.apply(values[quality.cells])
    low, high = _span(np.concatenate([positions, suggested]))
    plot = _histogram(quality, metric.title, values, scale, (low, high))
    layers = [*plot.layers, _upright(plot, suggested)]
    for field, unset in ((metric.lower, low), (metric.upper, high)):
        if field is not None:
            limit = getattr(quality.limits, field)
            position = unset if limit is None else float(np.clip(scale.apply(limit), low, high))
            layers.append(Handle(x=(field, position), step="quality", scale=scale))
    return replace(plot, layers=layers)


def _histogram(
    quality: Quality,
    title: str,
    values: Array,
    scale: Scale,
    span: tuple[float, float],
    heights: Scale = _LINEAR,
) -> Plot:
    edges = np.linspace(*span, HISTOGRAM_BINS + 1)
    everyone, inside = (
        heights.apply(np.histogram(scale.apply(values[mask]), edges)[0])
        for mask in (quality.cells, quality.kept)
    )
    middles, width = (edges[:-1] + edges[1:]) / 2, float(edges[1] - edges[0])
    layers = [
        Bars(middles, inside, 0, width=width, name="Kept"),
        Bars(middles, everyone - inside, None, base=inside, width=width, name="Left out"),
    ]
    across = Axis(title, limits=_span(edges), scale=scale)
    return Plot(
        layers, across, Axis("Cells", limits=(0, 1.05 * max(everyone.max(), 1)), scale=heights)
    )


def _upright(plot: Plot, positions: Array | list[float]) -> Line:
    assert plot.y.limits
    heights = np.tile([*plot.y.limits, np.nan], len(positions))
    return Line(np.repeat(positions, 3), heights, INK, dashed=True, width=1)


def _knee(quality: Quality, counts: Array) -> Plot:
    """A curve per sample, coloured where most barcodes of that rank are kept."""
    samples, curves = quality.measured.samples, list[Array]()
    for rows in pd.Series(samples).groupby(samples).indices.values():
        rows = rows[counts[rows] > 0]
        if len(rows):
            rows = rows[np.argsort(-counts[rows], kind="stable")]
            starts = np.unique(np.geomspace(1, len(rows), KNEE_POINTS).round().astype(int)) - 1
            kept = np.add.reduceat(quality.kept[rows], starts) / np.diff([*starts, len(rows)])
            curves.append(np.column_stack([starts + 1, counts[rows[starts]], kept]))
            curves.append(np.full((1, 3), np.nan))
    ranks, totals, kept = np.concatenate(curves).T
    x, y = _LOG.apply(ranks), _LOG.apply(totals)
    layers = [Line(x, y, None), Line(x, np.where(kept >= 0.5, y, np.nan), 0, width=2.5)]
    return Plot(layers, Axis("Barcode rank", scale=_LOG), Axis("Counts", scale=_LOG))


OUTPUTS = (
    Output("quality", "Quality control", ("quality",), quality_figure),
    Output("quality_by_sample", "Quality by sample", ("quality",), by_sample_figure),
    Output("sample_quality", "Cells and suggested limits", ("quality",), sample_table),
    Output(
        "quality_embedding",
        "Quality on the embedding",
        ("quality", "shown_clusters", "shown_embedding"),
        embedding_figure,
    ),
)
