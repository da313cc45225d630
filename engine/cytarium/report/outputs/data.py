"""Tables of what was read."""

import pandas as pd

from cytarium.io.cohort import Cohort
from cytarium.parameters import Parameters
from cytarium.report.output import Output, Page
from cytarium.workflow.steps.reading import SampleList


def _samples(samples: SampleList, options: Parameters) -> pd.DataFrame:
    return samples.table


def _channels(cohort: Cohort, options: Parameters) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "channel": channel.name,
            "marker": channel.label,
            "role": channel.role,
            "missing from": ", ".join(
                sample.name for sample in cohort.samples if channel.name not in sample.matched
            ),
        }
        for channel in cohort.channels
    )


OUTPUTS: tuple[Output, ...] = (
    Output("sample_list", "Samples", ("sample_list",), _samples),
    Output("channels", "Channels", ("panel",), _channels),
)

PAGES: tuple[Page, ...] = ()
