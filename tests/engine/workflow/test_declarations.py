"""What every step and output must declare for the generic parts to serve it."""

from typing import get_args

import pytest

from cytarium.parameters import Parameters, Shape
from cytarium.report.catalogue import outputs_for
from cytarium.report.outputs import MODULES
from cytarium.workflow.graph import steps_for
from cytarium.workflow.step import Kind

KINDS = get_args(Kind)


@pytest.mark.parametrize("kind", KINDS)
def test_every_plain_field_explains_itself_and_has_a_control(kind):
    classes = [step.parameters for step in steps_for(kind).values()]
    classes += [output.options for output in outputs_for(kind).values()]
    for parameters in classes:
        assert issubclass(parameters, Parameters)
        for name in parameters.plain_fields():
            field = parameters.model_fields[name]
            shape = Shape.of(field)
            assert field.title and field.description.endswith("."), (parameters, name)
            assert shape.literals or shape.item in (bool, int, float, str), (parameters, name)


@pytest.mark.parametrize("kind", KINDS)
def test_presets_are_within_bounds(kind):
    for step in steps_for(kind).values():
        for values in step.presets.values():
            assert step.parameters().changed(**values) != step.parameters()


def test_pages_name_outputs_that_exist():
    names = {name for kind in KINDS for name in outputs_for(kind)}
    for module in MODULES:
        assert {output.name for output in module.OUTPUTS} <= names
        assert {name for page in module.PAGES for row in page.rows for name in row} <= names
