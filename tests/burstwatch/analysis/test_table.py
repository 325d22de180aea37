import csv
from datetime import UTC, date, datetime

import pytest

from burstwatch import Table

COLUMNS = {"text": str, "count": int, "dev": float, "day": date, "at": datetime}
ROW = "007", 3, -0.5, date(2025, 3, 14), datetime(2025, 3, 14, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize("convert", [Table.to_pandas, Table.to_polars])
def test_a_frame_has_the_same_types_with_gaps_or_without_rows(convert):
    full, gaps, empty = (convert(Table(COLUMNS, rows)) for rows in ([ROW], [ROW, [None] * 5], []))
    assert list(full.dtypes) == list(gaps.dtypes) == list(empty.dtypes)
    assert [gaps[name][0] for name in ("text", "count", "dev", "at")] == [*ROW[:3], ROW[4]]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"])
def test_no_cell_of_a_csv_file_is_a_formula(tmp_path, text):
    Table(COLUMNS, [(text, *ROW[1:])]).to_csv(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [*csv.reader(file)][1] == [f"'{text}", "3", "-0.5", "2025-03-14", "2025-03-14T15:30:00Z"]


def test_a_csv_file_is_written_so_that_excel_reads_it_whole(tmp_path):
    Table({"text": str}, [["地震;=1"]]).to_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().decode() == '\ufefftext\r\n"地震;=1"\r\n'


def test_what_strangers_wrote_stays_text_in_a_notebook_and_a_terminal():
    table = Table({"text": str}, [["<img src=x>\x1b[2J"]] * 11)
    assert table._repr_html_().count("&lt;img src=x&gt;") == repr(table).count("<img src=x> [2J") == 10
