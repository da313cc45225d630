"""What each built-in lesson says happens on its example, and its right choices are the data's."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import cytarium
from cytarium.errors import CytariumError
from cytarium.progress import SILENT
from cytarium.report.catalogue import make, output_named
from cytarium.simulate import mice, raw
from cytarium.teaching.built_in import built_in_lessons, lesson_project
from cytarium.teaching.following import caught_up, read

pytestmark = pytest.mark.usefixtures("shared_runs")

LESSONS = list(built_in_lessons().values())
WORDS_A_MINUTE = 120
MINUTES = {"try": 1, "choice": 1, "number": 2, "text": 3}


class Taken:
    """A lesson's analysis, which is brought to a stage as "Show me" would."""

    def __init__(self, number):
        self.lesson = LESSONS[number - 1]
        self.analysis = cytarium.Analysis(lesson_project(self.lesson))
        self.table, self.runner = self.analysis.table, self.analysis._runner

    def at(self, words):
        """Go to the one stage that has these words."""
        (self.stage,) = [
            stage
            for stage in self.lesson.stages
            if words in f"{stage.text} {stage.exercise.prompt if stage.exercise else ''}"
        ]
        stages = self.lesson.stages[: self.stage.id]
        self.analysis.project = caught_up(self.analysis.project, stages, self.runner)[0]
        return self

    @property
    def right(self):
        return self.stage.exercise.choices[self.stage.exercise.right]

    @property
    def number(self):
        reading = self.stage.exercise.reading
        return read(self.analysis.project, self.lesson.stages, reading, self.runner)

    def figure(self, name, **options):
        output = output_named(self.analysis.project.kind, name)
        self.analysis.update(output.required)
        return make(output, self.analysis.project, self.runner, SILENT, options).value

    def ranked_markers(self, **options):
        (plot,) = self.figure("marker_ranking", **options).plots
        return [name for _, name in plot.x.ticks]


def minutes(lesson):
    """The estimate of docs/guide/teaching.md."""
    total = 0
    for stage in lesson.stages:
        words = stage.text
        if exercise := stage.exercise:
            words = " ".join([words, exercise.prompt, *exercise.choices])
            total += MINUTES[exercise.kind]
        tries = stage.set or stage.display or stage.run or stage.press
        total += len(words.split()) / WORDS_A_MINUTE + MINUTES["try"] * bool(tries)
    return total


def test_six_lessons_fill_two_hours_and_each_has_every_kind_of_question():
    assert len(LESSONS) == 6 and sum(map(minutes, LESSONS)) == pytest.approx(120, abs=10)
    for lesson in LESSONS:
        exercises = lesson.exercises.values()
        assert {each.kind for each in exercises} == {"choice", "number", "text"}
        assert all(each.explanation for each in exercises if each.kind == "text")


def test_theta_and_f():
    taken = Taken(1).at("900 bell curves")
    theta = taken.table("theta")
    follows = theta[["mean", "sd", "theta_1", "theta_2"]].corr().abs()
    assert len(theta) == 900 and follows.loc["mean", "theta_2"] > 0.95
    assert follows.loc["sd", "theta_1"] > 0.95 and taken.at("the width change").right == "θ₁"
    first, second, third = taken.table("eigenvalues")["eigenvalue"][:3]
    assert first > second > 20 * third and "two ways" in taken.at("two bars").right
    assert 1 < taken.at("does θ₃ hold").number < 3

    def curve(**place):
        (line,) = taken.figure("dragged", **place).plots[1].layers
        mean = np.average(line.x, weights=line.y)
        sd = np.average((line.x - mean) ** 2, weights=line.y) ** 0.5
        return mean, sd, len(signal.find_peaks(line.y, prominence=0.01 * line.y.max())[0])

    mean, sd, _ = curve(dragged_x=0, dragged_y=0)
    right = taken.at("As θ₁ rises").right
    assert abs(curve()[0] - mean) < 0.01 and curve()[1] < 0.85 * sd and right == "gets narrower"
    right = taken.at("As θ₂ rises").right
    assert curve()[0] < mean - 0.5 and curve()[1] == pytest.approx(sd, rel=0.05)
    assert right == "moves left"
    places = theta[["theta_1", "theta_2"]].to_numpy()[::29]
    assert {curve(dragged_x=x, dragged_y=y)[2] for x, y in places} == {1}

    # As drawn, and where the curves have their mass: within 2 sd of the middle.
    assert taken.at("What shape is exp(F₂)").right == "A slope, high on the left"
    (plot,) = taken.figure("exp_f").plots
    x, slope = plot.layers[-1].x, plot.layers[-1].y
    middle = np.abs(x) < 6
    assert np.corrcoef(x[middle], slope[middle])[0, 1] < -0.99
    assert plot.y.limits[0] < slope[middle].min() and slope[middle].max() < plot.y.limits[1]
    assert np.ptp(slope[middle]) > 0.3 * np.ptp(plot.y.limits)
    arch = taken.figure("exp_f", coordinate=1).plots[0].layers[-1].y
    assert abs(x[np.nanargmax(arch)]) < 0.2 and arch[middle][[0, -1]].max() < -0.3
    assert np.nanmin(taken.table("exp_f")["exp(F₂)"]) >= 0
    change = taken.at("Would the median").figure("axis_change").plots[0].layers[0].y
    assert change[np.abs(x) < 1].min() > 0 > change[middle][0]
    assert change == pytest.approx(change[::-1], abs=1e-4)


def test_time_course():
    taken = Taken(2).at("Press Run")
    theta = taken.table("theta").set_index(["condition", "replicate", "minutes"]).sort_index()
    plane = theta[["theta_1", "theta_2"]]
    controls, a, b = (
        plane.loc["control"],
        plane.loc["stimulated", "A"],
        plane.loc["stimulated", "B"],
    )
    reach = np.linalg.norm(a - controls.mean(), axis=1)
    assert len(theta) == 40 and np.ptp(controls.to_numpy(), axis=0).max() < 0.1 * reach.max()
    assert "noise" in taken.at("one small heap").right
    assert np.abs(a - b).max(axis=None) < 0.05 * reach.max()
    assert a.loc[1, "theta_2"] < -0.2 and a.loc[15, "theta_2"] > 0.2  # Out below, back above.
    assert taken.at("θ₂ highest").right == f"At {a['theta_2'].idxmax():g} minutes"
    assert set(a["theta_1"].nlargest(2).index) == {3, 6} and reach[-1] < 0.2 * reach.max()
    assert set(taken.ranked_markers(coordinate=1)[:2]) == {"pERK", "pAkt"}
    assert taken.at("two markers move").right == " and ".join(taken.ranked_markers()[:2])

    peaks = {}
    for plot in taken.at("Never trust a map").figure("marker_medians").plots[:4]:
        line = max(plot.layers, key=lambda each: np.ptp(each.y))
        peaks[plot.y.label.split()[0]] = float(dict(plot.x.ticks)[np.argmax(line.y)])
    assert max(peaks["pERK"], peaks["pAkt"]) <= 6 and min(peaks["pS6"], peaks["pPLCg2"]) >= 15
    assert peaks["pERK"] == 3

    assert taken.at("From K = 1").right == "rises to over 90%"
    captions = [taken.figure("reconstruction", kept_coordinates=k).caption for k in (1, 8)]
    few, many = (int(caption.split()[-1].strip("%.")) for caption in captions)
    assert few < 85 and many > 90
    assert 25 < taken.at("left out θ₂").number < 40


def test_self_pacing():
    taken = Taken(3)

    def counted(what):
        fit = taken.analysis.run("factors").clustering
        truth = taken.analysis.run("matrix").annotations["truth"].to_numpy(str)
        stages = what == "stages"
        return pd.crosstab(
            truth, fit.history.admission_stage if stages else taken.analysis.run("clusters").labels
        )

    def homes():
        clusters = counted("clusters")
        pure = clusters.max(axis=1) > 0.85 * clusters.sum(axis=1)
        return clusters.idxmax(axis=1)[pure].to_dict()

    assert taken.at("What went wrong").right == "A and B share a cluster"
    assert homes() == {"Type A": 1, "Type B": 1, "Rare type": 2, "Odd": 3}
    assert counted("clusters").sum(axis=1)["Odd"] == 20

    assert taken.at("odd cells now").right == "With A and B"
    home = homes()
    assert len({home["Type A"], home["Type B"], home["Rare type"]}) == 3
    assert counted("clusters").loc["Odd", home["Rare type"]] == 0
    stages = counted("stages")
    assert taken.at("first stage learn from").right == f"{stages[1].sum() / 300:.0%}"
    assert list(stages) == [1, 2, 3, 4, 5] and taken.at("no cell at all").right == "The rare type"
    early = stages[[1, 2, 3]].sum(axis=1)
    assert set(early.index[early == 0]) == {"Odd", "Rare type"}
    assert taken.at("it is the smallest").number == pytest.approx(100 * 40 / 300, abs=0.1)

    assert taken.at("cells enter now").right == "In stage 1"
    stages = counted("stages")
    assert stages.loc["Rare type", 1] > 20 and (stages.loc["Odd", [0, 1]] > 0).all()
    assert len(set(homes().values())) == 4


def test_raw_events_to_a_map():
    taken = Taken(4)
    analysis = taken.analysis

    def t_cells():
        """Those at rest, most of them: the well has no stimulus."""
        events = analysis.events("Well A1").query("Label in (3, 4)")
        return events["PE-A"].median(), stats.spearmanr(events["FITC-A"], events["PE-A"])[0]

    glow, slope = t_cells()
    analysis.configure(["compensation"], {"controls": analysis.project.files[0].path.parent})
    assert slope > 0.8 and abs(t_cells()[1]) < 0.1 and t_cells()[0] < 0.1 * glow
    spillover = taken.table("spillover").select_dtypes("number").to_numpy()
    assert taken.at("spills into CD69").right == f"{spillover[0, 1] / spillover[0, 0]:.0%}"

    traces = analysis.run("acquisition").traces
    (clogged,) = [name for name, trace in traces.items() if trace.unsteady_spans]
    assert clogged == f"Well {taken.at('Which well').right}"
    cuts = analysis.project.settings["time_cuts"].with_spans(
        clogged, traces[clogged].unsteady_spans
    )
    analysis.set("time_cuts", **dict(cuts))

    done, stages = analysis.project, taken.lesson.stages[:5]
    assert not caught_up(done, stages, taken.runner)[1]
    for step, undone, words in (
        ("compensation", {"matrix": None}, "no longer compensated"),
        ("compensation", {"compensation": "none"}, "no longer compensated"),
        ("time_cuts", {"cuts": ()}, "no longer cut"),
    ):
        again, (remark,) = caught_up(done.changed(step, **undone), stages, taken.runner)
        assert words in remark and again.settings["time_cuts"] == cuts
        assert not caught_up(again, stages, taken.runner)[1]

    share = taken.at("are in your gate").number
    for well in ("Well A1", clogged, "Well C4"):
        events, inside = analysis.events(well), analysis.events(well, "Lymphocytes")
        kinds = events["Label"].map(lambda label: raw.KINDS[int(label) - 1])
        kept = pd.Series(events.index.isin(inside.index), events.index).groupby(kinds).mean()
        assert kept[["debris", "doublet", "monocyte"]].max() < 0.02
        assert kept[["CD4 T cell", "CD8 T cell", "B cell"]].min() > 0.97
        assert share == pytest.approx(100 * len(inside) / len(events), rel=0.04)
    assert inside[["FSC-A", "SSC-A"]].median().tolist() == pytest.approx([65e3, 22e3], rel=0.02)
    assert events["FSC-A"][kinds == "doublet"].median() == pytest.approx(130e3, rel=0.05)

    assert taken.at("in order along θ₁").right == "The dose"
    theta = taken.table("theta").sort_values("theta_1")
    assert theta["dose"].is_monotonic_increasing and theta["donor"][:3].nunique() == 3
    assert taken.at("marker moves most").right == taken.ranked_markers()[0]
    assert "CD69 rises" in taken.table("axis_meanings")["meaning"][0]


@pytest.mark.long
def test_batches():
    taken = Taken(5).at("Press Run")

    def plane():
        theta = taken.table("theta").set_index("sample")
        points = theta[["theta_1", "theta_2"]].to_numpy()
        apart = np.linalg.norm(points[:, None] - points, axis=2) + np.diag([np.inf] * len(theta))
        nearest = theta.iloc[apart[theta["group"].isna()].argmin(axis=1)]
        return theta, nearest

    def peaks_of_cd3():
        """For each plot, how far the bright peaks of the days lie apart."""
        plots = taken.figure("batch_histograms").plots
        assert plots[0].x.label.startswith("CD3")
        spreads = []
        for days in (plot.layers for plot in plots):
            tops = [signal.find_peaks(day.y, prominence=0.2 * day.y.max())[0] for day in days]
            assert [len(found) for found in tops] == [2, 2, 2]
            spreads.append(np.ptp([day.x[at[1]] for day, at in zip(days, tops, strict=True)]))
        return spreads

    theta, nearest = plane()
    assert (pd.crosstab(theta["batch"], theta["group"]) == 2).all(axis=None)
    assert nearest["batch"].tolist() == ["day 1", "day 2", "day 3"]
    assert set(nearest["group"]) == {"healthy"}
    assert taken.at("lie close to").right == "Healthy samples of their own day"
    chance = taken.table("batches")["chance"][0]
    assert 3 * chance < taken.at("from 0 to 1").number < 0.7
    assert peaks_of_cd3()[0] > 0.5 and taken.at("differ in CD3").right == "The bright peak shifts"

    assert taken.at("explain now").right == "No more than chance"
    shares, (before, after) = taken.table("batches").iloc[0], peaks_of_cd3()
    assert shares["after"] < shares["chance"] and after < 0.2 * before
    assert taken.at("set apart now").right == "Patients from healthy people"
    theta, nearest = plane()
    groups = theta.groupby("group")["theta_1"]
    assert abs(groups.mean().diff().iloc[1]) > 3 * groups.agg(np.ptp).max()
    assert nearest["group"].isna().all()

    sheet = theta.dropna(subset="group")[["group"]].reset_index()
    sheet["batch"] = sheet["group"].map({"patient": "Monday", "healthy": "Friday"})
    taken.analysis.set("batch_fit", batch_references=())
    taken.analysis.set("panel", leave_out=tuple(theta.index[theta["group"].isna()]))
    with pytest.raises(CytariumError, match="group"):
        taken.analysis.run("batch_fit", samples=sheet)


def test_comparing_groups():
    taken = Taken(6)

    def changed():
        tests = taken.table("all_tests", question="state")
        return set(tests["feature"][tests["p_adjusted"] < 0.05])

    sheet = taken.table("sample_list")
    treated = sheet[sheet["group"] == "drug"]
    assert treated["mouse"].unique().tolist() == [f"mouse {n}" for n in (5, 6, 7, 8)]
    assert taken.at("the drug tried").right.startswith(f"{treated['mouse'].nunique()}:")
    assert (len(treated), treated["events"].sum()) == (24, 24_000)
    assert taken.at("medians are found").right == "Only CD69" and changed() == {"CD69"}
    assert taken.at("its adjusted p").number > 0.2

    assert taken.at("How many markers").right == "Three"
    assert changed() == {"CD69", "CD27", "CD25", "CD62L"}
    tubes = {name: np.log(taken.analysis.events(name)) for name in sheet["sample"]}
    medians = pd.DataFrame([each.median() for each in tubes.values()]).groupby(sheet["mouse"])
    of_tubes, of_mice = medians.var().mean(), medians.mean().var()
    assert (of_mice > 9 * of_tubes).all()
    dots = taken.at("data behind one").figure("statistic_by_group").plots[0]
    assert "CD27" in dots.y.label and len(dots.x.ticks) == 8

    taken.at("a thousand times over")
    drug = pd.concat(tubes.pop(name) for name in treated["sample"])
    by_cells = stats.ttest_ind(drug, pd.concat(tubes.values())).pvalue
    assert len(by_cells) == len(mice.MARKERS) == 6 and by_cells.max() < 0.001
    assert changed() == {"CD69"}

    def error(plan):
        count, each = (int(word) for word in plan.split() if word.isdigit())
        assert count * each == 48
        return (of_mice["BV605-A"] + of_tubes["BV605-A"] / each) / count

    assert taken.at("Which plan").right == min(taken.stage.exercise.choices, key=error)
