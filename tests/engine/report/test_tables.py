import csv
import zipfile

import pandas as pd
import pytest

from cytarium import CytariumError
from cytarium.report.tables import write_csv, write_excel

RISKY = ["=1+1", "+IL2", "-/+", "@SUM(A1)", " =2", "{=A1}", "https://example.org"]
TABLE = pd.DataFrame({"=name": RISKY, "group": pd.Categorical(RISKY), "value": -1.5, "dose": "-2"})


def test_no_cell_of_a_csv_file_is_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(TABLE, tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header[0] == "'=name"
    expected = [*(f"'{text}" for text in RISKY[:5]), *RISKY[5:]]
    assert rows == [[text, text, "-1.5", "-2"] for text in expected]
    assert TABLE.iloc[0, 0] == "=1+1"


def test_excel_keeps_text_exactly_and_has_no_formula_or_link(tmp_path):
    write_excel(TABLE, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    read = pd.read_excel(tmp_path / "t.xlsx", engine="calamine")
    assert read["=name"].tolist() == RISKY and (read["value"] == -1.5).all()


def test_accents_survive_and_are_marked_for_excel(tmp_path):
    write_csv(pd.DataFrame({"name": ["IFNγ"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffname\nIFNγ\n".encode()


def test_a_table_too_long_for_excel_is_refused(tmp_path):
    with pytest.raises(CytariumError, match="CSV"):
        write_excel(pd.DataFrame({"a": range(2**20)}), tmp_path / "t.xlsx")
