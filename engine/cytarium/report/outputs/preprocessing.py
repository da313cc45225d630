"""The figures, tables and files of preprocessing, and the pages that show them."""

from cytarium.report.output import Output, Page
from cytarium.report.outputs import (
    preprocessing_checks,
    preprocessing_exports,
    preprocessing_gates,
    preprocessing_statistics,
)

OUTPUTS: tuple[Output, ...] = (
    *preprocessing_checks.OUTPUTS,
    *preprocessing_gates.OUTPUTS,
    *preprocessing_statistics.OUTPUTS,
    *preprocessing_exports.OUTPUTS,
)

PAGES: tuple[Page, ...] = (
    Page("Preprocessing", "Review", (("gate_review",),)),
    Page("Preprocessing", "Ancestry", (("ancestry",),)),
    Page("Preprocessing", "Strategy", (("gating",),)),
    Page("Preprocessing", "Histograms", (("histograms",),)),
    Page("Preprocessing", "Statistics", (("statistic_by_group", "plate_map"), ("populations",))),
)
