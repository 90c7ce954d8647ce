import csv
import io

import pytest

from seatrial.documents.spreadsheets import write_csv
from support.clusters import pool, snapshot_of
from support.files import overlay, write
from support.memory import MemoryBackend

VALIDATOR = """
import pytest
from seatrial import Verdict

@pytest.mark.check("mine")
def test_mine(record):
    record(Verdict("fine", table=[{"printed": "=1+1", "change": -0.5}]))
"""


def written(rows, columns=()):
    write_csv(file := io.StringIO(newline=""), rows, columns)
    return list(csv.reader(io.StringIO(file.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "--max-nodes"])
def test_what_starts_like_a_formula_stays_text(text):
    assert written([{text: text}]) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("value", [-3, -0.5, -1e-9, "-3", "+4.5", "-12%", "a=b", 'x,"y"\n=z'])
def test_numbers_and_other_text_are_unchanged(value):
    assert written([{"a": value}])[1] == [str(value)]


def test_rows_may_differ_in_their_keys():
    assert written([{"b": 1}, {"c": None}], ["a"]) == [["a", "b", "c"], ["", "1", ""], ["", "", ""]]


def test_a_table_in_a_bundle_holds_no_formula(in_memory, tmp_path):
    write(tmp_path / "recipes/validators/test_mine.py", VALIDATOR)
    overlay(tmp_path / "recipes", "mine", validation={"deployment": {"checks": ["mine"]}})
    backend = MemoryBackend(snapshot_of(None, pools=[pool("hgx-h100", 2)]), lambda *_: "")
    (table,) = in_memory(backend, "--recipe", "mine").bundle().glob("logs/*.csv")
    assert table.read_text().splitlines() == ["printed,change", "'=1+1,-0.5"]
