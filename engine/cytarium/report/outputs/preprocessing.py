"""The figures, tables and files of preprocessing."""

from cytarium.report.output import Output, Page

OUTPUTS: tuple[Output, ...] = ()
PAGES: tuple[Page, ...] = ()
