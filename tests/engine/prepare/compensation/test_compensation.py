import warnings

import numpy as np
import pandas as pd
import pytest

import cytarium
from cytarium.decisions import Question
from cytarium.errors import CytariumError, FileError
from cytarium.numerics.kernel import FEW_EVENTS
from cytarium.prepare.compensation.evidence import finding
from cytarium.prepare.compensation.matrix import Spillover
from cytarium.prepare.compensation.table import read_spillover
from cytarium.prepare.gates import GateAxis, Polygon
from cytarium.prepare.hierarchy import Gating
from cytarium.simulate import raw
from fcs_forge import write_events
from gating_data import cohort_at, populations_of, spill_keyword, written
from real_data import real

DYES = list(raw.MARKERS)
KEYWORDS = {"$SPILLOVER": spill_keyword(DYES, raw.SPILLOVER)}
RANGES = {f"$P{n}R": 4096 for n in range(1, 5)}

STATES = {
    "applied": "bd_accuri_c6plus bd_ariaIII_fcs31 bd_ariaIII_index_sort bd_fortessa bd_lsrII_hts "
    "cytek_aurora cytek_nl2000",
    "identity": "attune_nxt bd_diva8_no_cyt bd_influx stratedigm_s1400",
    "already applied": "bc_fc500_10bit bc_xl_system2_extra_bits cytek_xp5_24bit",
}


@pytest.fixture
def dyes():
    random = np.random.default_rng(0)
    return (random.random((3000, 4)) < 0.3) * 2e4 + random.normal(0, 40, (3000, 4))


def as_sample(values, names=DYES):
    return dict(zip(names, values.T, strict=True))


def compensated(populations, channels=DYES):
    sample = populations.sample(0)
    return np.column_stack([sample.values(GateAxis(channel=name)) for name in channels])


def test_every_instruments_matrix_is_applied_or_accounted_for():
    expected = {name: state for state, names in STATES.items() for name in names.split()}
    for path in real("instruments").iterdir():
        if path.suffix != ".csv":
            status = populations_of(cohort_at(path)).compensation.statuses[0]
            assert status.state == expected.get(path.stem, "no matrix"), path.name


@pytest.mark.parametrize("name", STATES["applied"].split()[1:])  # FlowKit refuses the Accuri's
def test_compensated_values_match_flowkits(name):
    import flowkit

    path = real(f"instruments/{name}.fcs")
    with warnings.catch_warnings(action="ignore"):
        theirs = flowkit.Sample(str(path), ignore_offset_error=True)
    theirs.apply_compensation(theirs.metadata.get("spill") or theirs.metadata["spillover"])
    populations = populations_of(cohort_at(path))
    channels = populations.compensation.statuses[0].matrix.channels
    expected = theirs.get_events("comp")[:, [theirs.pnn_labels.index(c) for c in channels]]
    np.testing.assert_allclose(compensated(populations, channels), expected, rtol=1e-6, atol=1e-3)


@pytest.mark.parametrize(
    "keywords",
    [
        KEYWORDS,
        {"SPILL": spill_keyword([1, 2, 3, 4], raw.SPILLOVER)},
        {"$SPILL": spill_keyword([name.replace("-", ".") for name in DYES], 100 * raw.SPILLOVER)},
    ],
)
def test_the_files_own_matrix_recovers_the_dyes(tmp_path, dyes, keywords):
    cohort = written(tmp_path, keywords, a=as_sample(dyes @ raw.SPILLOVER))
    np.testing.assert_allclose(compensated(populations_of(cohort)), dyes, atol=0.01)
    off = populations_of(cohort, compensation="none")
    np.testing.assert_allclose(compensated(off), dyes @ raw.SPILLOVER, atol=0.01)
    assert str(off.compensation.decisions[0]) == "Compensation is not applied. It is switched off."


@pytest.mark.parametrize(
    ("keywords", "names", "transform"),
    [
        (KEYWORDS, DYES, lambda values: values),
        (KEYWORDS, DYES, lambda values: np.arcsinh(values / 150)),
        (KEYWORDS, [f"Comp-{name}" for name in DYES], lambda values: values),
        (KEYWORDS | RANGES, DYES, lambda values: 800 + 500 * np.arcsinh(values / 150)),
        ({"$DFC1TO2": "11.2"}, DYES, lambda values: values),
    ],
    ids=["subtracted", "transformed", "FlowJo", "4096 steps", "instrument"],
)
def test_compensated_data_takes_no_matrix_but_the_users(tmp_path, dyes, keywords, names, transform):
    stored = transform(dyes).astype(np.float32)
    cohort = written(tmp_path, keywords, a=as_sample(stored, names))
    populations = populations_of(cohort)
    assert populations.compensation.statuses[0].state == "already applied"
    np.testing.assert_array_equal(compensated(populations, names), stored)

    populations = populations_of(cohort, matrix=Spillover.of(names, raw.SPILLOVER))
    expected = stored @ np.linalg.inv(raw.SPILLOVER)
    np.testing.assert_allclose(compensated(populations, names), expected, atol=0.01)
    (decision,) = populations.compensation.decisions
    assert "although" in decision.why
    left = populations_of(
        cohort,
        matrix=populations.compensation.parameters.matrix,
        uncompensated=decision.alternatives[0].value,
    )
    np.testing.assert_array_equal(compensated(left, names), stored)


def test_values_without_negatives_are_no_evidence_of_compensation(tmp_path):
    values = np.random.default_rng(0).lognormal(5, 2, (3000, 4))
    cohort = written(tmp_path, KEYWORDS, a=as_sample(values))
    assert populations_of(cohort).compensation.statuses[0].state == "applied"


def test_always_overrules_only_what_is_inferred_from_values(tmp_path, dyes):
    def state(folder, keywords):
        cohort = written(tmp_path / folder, keywords, a=as_sample(dyes))
        return populations_of(cohort, compensation="always").compensation.statuses[0].state

    assert state("inferred", KEYWORDS) == "applied"
    assert state("stated", {**KEYWORDS, "CYTARIUM_COMPENSATED": "TRUE"}) == "already applied"


def test_a_singular_matrix_names_the_dyes_at_fault(tmp_path, dyes):
    singular = np.eye(4)
    singular[:2, :2] = 1
    cohort = written(tmp_path, {"$SPILLOVER": spill_keyword(DYES, singular)}, a=as_sample(dyes))
    with pytest.raises(Question, match="singular"):
        compensated(populations_of(cohort))
    with pytest.raises(CytariumError, match=r"singular.*FITC-A and PE-A cannot be told apart"):
        populations_of(cohort, matrix=Spillover.of(DYES, singular))


@pytest.mark.parametrize(
    "text",
    [
        ",A,B\nA,1,0.25\nB,0.1,1\n",
        "A,B\n1,0.25\n0.1,1\n",
        ",A,B\nB,0.1,1\nA,1,0.25\n",
        "dye;A;B\nA;100;25,0\nB;10;100\n",
        ",A :: CD3,B :: CD4\nA :: CD3,100%,25%\nB :: CD4,10%,100%\n",
    ],
)
def test_matrices_are_read_as_programs_write_them(tmp_path, text):
    cohort = written(tmp_path / "data", a={"A": [1.0], "B": [2.0]})
    (tmp_path / "m.csv").write_text(text)
    expected = Spillover.of("AB", np.array([[1, 0.25], [0.1, 1]]))
    assert read_spillover(tmp_path / "m.csv", cohort) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",A,B\nA,1,1\nB,1,1\n", "singular"),
        (",X,Y\nX,1,0\nY,0,1\n", "do not have"),
        (",A,B\nA,1,\nB,0,1\n", "row 1 under “B” holds “”, not a number"),
        (",A,B\nA,1.03,-0.26\nB,-0.1,1.03\n", "diagonal"),
        ("A,B\n1,0\n0,1\n1,1\n", "not a spillover matrix"),
    ],
)
def test_a_bad_matrix_file_says_what_is_wrong(tmp_path, text, cause):
    cohort = written(tmp_path / "data", a={"A": [1.0], "B": [2.0]})
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_spillover(tmp_path / "m.csv", cohort)


def test_raw_spectral_data_is_not_passed_off_as_compensated():
    for name, idle in (("cytek_aurora", True), ("bd_fortessa", False)):
        cohort = cohort_at(real(f"instruments/{name}.fcs"))
        (decision,) = populations_of(cohort).compensation.decisions
        assert ("removes no spillover" in decision.why) == idle


@pytest.mark.parametrize("seed", range(4))
def test_a_files_values_depend_on_no_other_file_name_or_order(tmp_path, seed):
    random, truth = np.random.default_rng(seed), {}
    for number in range(6):
        amounts = (random.random((1500, 4)) < 0.3) * 2e4 + random.normal(0, 40, (1500, 4))
        matrix = np.eye(4) + (raw.SPILLOVER - np.eye(4)) * random.uniform(0.7, 1.3)
        stored = amounts if random.random() < 0.5 else amounts @ matrix
        order, name = random.permutation(4), f"{random.integers(1000)}_{number}"
        columns = {DYES[i]: stored[:, i] for i in order}
        write_events(tmp_path / f"{name}.fcs", columns, {"SPILL": spill_keyword(DYES, matrix)})
        truth[name] = amounts
    together = cytarium.Analysis(tmp_path)
    for name, amounts in truth.items():
        alone = cytarium.Analysis(tmp_path / f"{name}.fcs").events(name)[DYES]
        np.testing.assert_allclose(alone, amounts, atol=0.05)
        pd.testing.assert_frame_equal(together.events(name)[DYES], alone, check_exact=True)


@pytest.mark.parametrize(
    ("keywords", "cause", "answers"),
    [
        ({"SPILL": spill_keyword(DYES, 3 * raw.SPILLOVER - 2 * np.eye(4))}, "far more", 2),
        ({"SPILL": spill_keyword(["FL1-A", *DYES[1:]], raw.SPILLOVER)}, "not FITC-A", 2),
        ({"SPILL": spill_keyword("WXYZ", raw.SPILLOVER)}, "none of the file's channels", 1),
        ({"SPILL": spill_keyword(DYES, raw.SPILLOVER.ravel()[:-1])}, "cannot be read", 1),
        ({"SPILL": spill_keyword(DYES, np.full(16, np.nan))}, "cannot be read", 1),
        ({"$COMP": "2,1,0.2,0.1,1"}, "does not name its channels", 1),
    ],
)
def test_a_doubtful_matrix_gives_no_number_until_the_user_chooses(
    tmp_path, dyes, keywords, cause, answers
):
    written(tmp_path / "data", keywords, a=as_sample(dyes @ raw.SPILLOVER))
    analysis = cytarium.Analysis(tmp_path / "data")
    with pytest.raises(Question, match=cause) as asked:
        analysis.run("statistics")
    assert len(asked.value.answers) == answers and "--doubtful-matrix skip" in str(asked.value)
    analysis.set("compensation", doubtful_matrix="skip")
    np.testing.assert_allclose(analysis.events("a"), dyes @ raw.SPILLOVER, atol=0.01)
    assert analysis.table("decisions")["reason"].str.contains(cause).any()

    Spillover.of(DYES, raw.SPILLOVER).table().to_csv(tmp_path / "m.csv", index=False)
    analysis = cytarium.Analysis(tmp_path / "data")
    analysis.run("statistics", spillover=tmp_path / "m.csv")
    np.testing.assert_allclose(analysis.events("a"), dyes, atol=0.01)


@pytest.mark.parametrize(
    "keywords",
    [
        {"SPILL": "2,A,B,1,000,0,200,0,010,1,000"},
        {"SPILL": "2,A,B,1,0,2,0,01,1"},
        {"SPILL": "2,1,2,100,0,20,0,1,0,100,0,"},
        {"SPILL": "2,CD4,CD8,1,0.2,1E-2,1"},
        {"$SPILLOVER": "2,A,B,1,0,0,1", "SPILL": "2,A,B,1,0.2,0.01,1"},
        {"$SPILLOVER": "2,A,B,1", "SPILL": "2,A,B,1,0.2,0.01,1"},
        {"$SPILLOVER": "2,A,B,1,0.2,0.01,1", "$CYT": "Aurora"},
    ],
)
def test_keywords_are_read_as_instruments_write_them(tmp_path, keywords):
    columns = {"A": [1.0], "B": [2.0], "AF-A": [0.0], "Comp-Beads": [1.0]}
    write_events(tmp_path / "a.fcs", columns, keywords, {"A": "CD4", "B": "CD8"})
    (status,) = populations_of(cohort_at(tmp_path)).compensation.statuses
    assert status.matrix == Spillover.of("AB", np.array([[1, 0.2], [0.01, 1]]))


@pytest.mark.parametrize("seed", range(20))
def test_decimal_commas_give_the_same_matrix_or_a_question(tmp_path, seed):
    random = np.random.default_rng(seed)
    matrix = np.where(random.random((4, 4)) < 0.5, random.uniform(-0.02, 0.4, (4, 4)).round(3), 0)
    np.fill_diagonal(matrix, 1)
    text = spill_keyword(DYES, [f"{value:g}".replace(".", ",") for value in matrix.ravel()])
    cohort = written(tmp_path, {"SPILL": text}, a=as_sample(np.ones((3, 4))))
    np.testing.assert_array_equal(
        populations_of(cohort).compensation.statuses[0].matrix.array, matrix
    )


def test_a_matrix_stays_with_its_detectors_when_markers_change_places(tmp_path, dyes):
    for name, markers in (("a", ["CD4", "CD8"]), ("b", ["CD8", "CD4"])):
        labels = dict(zip(DYES, markers, strict=False))
        write_events(tmp_path / f"data/{name}.fcs", as_sample(dyes @ raw.SPILLOVER), None, labels)
    table = Spillover.of(DYES, raw.SPILLOVER).table()
    table.to_csv(tmp_path / "m.csv", index=False)
    analysis = cytarium.Analysis(tmp_path / "data")
    analysis.run("statistics", spillover=tmp_path / "m.csv")
    analysis.export("gated_events", tmp_path / "out")
    for each in (analysis, cytarium.Analysis(tmp_path / "out")):
        np.testing.assert_allclose(each.events("a")["CD4"], dyes[:, 0], atol=0.01)
        np.testing.assert_allclose(each.events("b")["CD4"], dyes[:, 1], atol=0.01)
    table.rename(columns={DYES[0]: "CD4"}).to_csv(tmp_path / "m.csv", index=False)
    with pytest.raises(FileError, match="CD4 is on FITC-A and PE-A in different files"):
        analysis.run("statistics", spillover=tmp_path / "m.csv")


def test_one_sample_can_have_a_matrix_of_its_own(tmp_path, dyes):
    other = (raw.SPILLOVER + np.eye(4)) / 2
    written(
        tmp_path / "data", KEYWORDS, a=as_sample(dyes @ raw.SPILLOVER), b=as_sample(dyes @ other)
    )
    analysis = cytarium.Analysis(tmp_path / "data")
    own = {"samples": ["b"], "matrix": Spillover.of(DYES, other), "origin": "of the second day"}
    analysis.set("compensation", sample_matrices=[own])
    analysis.save(tmp_path / "p.cytarium")
    for name in "ab":
        np.testing.assert_allclose(
            cytarium.Analysis.open(tmp_path / "p.cytarium").events(name), dyes, atol=0.01
        )


def test_few_events_give_the_same_bits_as_many(tmp_path):
    values = np.random.default_rng(0).lognormal(5, 2, (FEW_EVENTS + 1, 4)).round()
    values[:2, 3] = np.nan, np.inf
    axes = GateAxis(channel=DYES[0]), GateAxis(channel=DYES[1], compensation="none")
    corners = (0, 0), (900, 50), (300, 50), (900, 700), (10, 400)
    gating = Gating().added("P", None, Polygon(axes=axes, vertices=corners))
    populations = populations_of(written(tmp_path, KEYWORDS, a=as_sample(values)), gating)
    many, few = populations.sample(0), populations.sample(0, slice(FEW_EVENTS))
    for axis in (GateAxis(channel=name) for name in DYES):
        np.testing.assert_array_equal(many.values(axis)[:-1], few.values(axis))
    np.testing.assert_array_equal(many.mask(1)[:-1], few.mask(1))
    assert 1000 < few.mask(1).sum() < 20_000


def test_values_that_may_be_steps_of_a_transformed_axis_are_asked_about(tmp_path, dyes):
    stored = as_sample(500 + 600 * np.arcsinh(dyes / 150))
    cohort = written(tmp_path, KEYWORDS | dict.fromkeys(RANGES, 262144), a=stored)
    with pytest.raises(Question):
        compensated(populations_of(cohort))


def test_the_spread_of_absent_dyes_in_a_wide_panel_is_no_evidence():
    folder = real("controls/symphony28_beads")
    compensation = cytarium.Analysis(folder).run("compensation", controls=folder)
    cohort, matrix = compensation.cohort, compensation.parameters.matrix
    assert {finding(sample, matrix.for_sample(sample)) for sample in cohort.samples} == {"raw"}
