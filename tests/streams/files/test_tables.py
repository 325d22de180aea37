import pytest

from detection.errors import BurstwatchError
from streams.files import tables
from tests.streams.files.samples import ASKED, SAMPLES, read

CLEAN = SAMPLES["csv"].decode()
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        "sep=,\nOur forum, March\n\n" + CLEAN,
        "Post ID,Topic-Id,USERNAME,Created At,Subject,Body\n" + FIRST + SECOND,
        HEADER + "\n" + FIRST + ",,,,,\n" + HEADER + SECOND,
        HEADER + SECOND + FIRST,
        CLEAN.replace("\n", ",,\n"),
        HEADER + FIRST.replace("1,1,", "1.0,1.0,") + SECOND.replace(",,", ",NaN,"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("date", "date_format"),
    [
        ("2024-03-15 10:00", None),
        ("2024/03/15 11:00:00 +0100", None),
        ("15/03/2024 10:00", None),
        ("3/15/2024 10:00 AM", None),
        ("15.03.2024 10:00", None),
        ("March 15, 2024 10:00", None),
        ("2024年3月15日 10:00", None),
        ("Fri Mar 15 2024 11:00:00 GMT+0100 (Central European Time)", None),
        ("45366.41666667", None),
        ("1710496800000", None),
        ("10h 15-03-24", "%Hh %d-%m-%y"),
    ],
)
def test_dates_are_read_however_they_are_spelt(tmp_path, date, date_format):
    [post], _ = read(tmp_path, f'date,text\n"{date}",x\n', date_format=date_format)
    assert post.created_at == ASKED


@pytest.mark.parametrize("clock", ["10:07:30.5", "10:07:30,5", "10:07:30.5 am", "15:37:30.5 +05:30"])
def test_minutes_and_seconds_count(tmp_path, clock):
    assert read(tmp_path, f"date;text\n15 Mar 2024 {clock};x\n")[0][0].created_at == ASKED + 450.5


@pytest.mark.parametrize(
    "date",
    [
        "15 Mar 2024 10:61",
        "15 Mar 2024 10:123",
        "",
        "March 15",
        "10:00",
        "15 Mar 2024 10:00 CST",
        "yesterday",
    ],
)
def test_a_date_is_not_made_up(tmp_path, date):
    posts, [letter] = read(tmp_path, f"date,text\n{date},x\n")
    assert (posts, letter.position, letter.reason[:8]) == ([], "line 2", "bad_date")


def test_an_ambiguous_date_asks_which_comes_first(tmp_path):
    content = "date,text\n01/02/2024,x\n"
    with pytest.raises(BurstwatchError, match=r"line 2: the date '01/02/2024' is ambiguous.*--date-format"):
        read(tmp_path, content)
    times = [read(tmp_path, content, date_format=f"{x}-first")[0][0].created_at for x in ("day", "month")]
    assert times == [1_706_745_600, 1_704_153_600]


def test_date_and_time_may_have_a_column_each(tmp_path):
    assert read(tmp_path, "Date,Time,Message\n2024-03-15,10:00,x\n")[0][0].created_at == ASKED


def test_other_columns_can_be_named(tmp_path):
    content = "Datum;Beitrag\n2024-03-15 10:00;Hallo\n"
    with pytest.raises(BurstwatchError, match=r"no date column among \['Datum', 'Beitrag'\].*--column"):
        read(tmp_path, content)
    [post], _ = read(tmp_path, content, columns={"created_at": "Datum", "text": "Beitrag"})
    assert (post.created_at, post.text) == (ASKED, "Hallo")


def test_ids_that_a_spreadsheet_has_rounded_do_not_become_duplicates(tmp_path):
    posts, _ = read(tmp_path, "id,date,text\n1.2E+17,2024-03-15,x\n1.2E+17,2024-03-15,y\n")
    assert len({post.id for post in posts}) == 2


def test_a_stray_quote_swallows_no_other_row(tmp_path):
    posts, _ = read(tmp_path, 'date,text\n2024-03-15,"one\n2024-03-16,two\n2024-03-17,"three\nlines\n"\n')
    assert [post.text for post in posts] == ['"one', "two", "three\nlines"]


def test_another_encoding_is_asked_for(tmp_path):
    _, [letter] = read(tmp_path, CLEAN.encode("cp1252"))
    assert "--encoding" in letter.reason
    assert read(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252") == read(tmp_path, CLEAN)


@pytest.mark.parametrize(("date", "order"), [("13/02/2024", "month-first"), ("02/13/2024", "day-first")])
def test_a_date_that_contradicts_the_given_order_is_not_swapped(tmp_path, date, order):
    posts, [letter] = read(tmp_path, f"date,text\n{date},x\n", date_format=order)
    assert (posts, letter.reason) == ([], f"bad_date: the date '{date}' is not {order}")


@pytest.mark.parametrize(("board", "boards"), [(None, ["forum", "help"]), ("all", ["all", "all"])])
def test_a_row_with_no_category_is_kept(tmp_path, board, boards):
    posts, _ = read(tmp_path, "date,text,category\n2024-03-15,x,\n2024-03-16,y,help\n", board=board)
    assert [post.board for post in posts] == boards


def test_only_numbers_lose_a_decimal_zero(tmp_path):
    [post], _ = read(tmp_path, "id,thread,user,date,text\nv1.0,17.0,web2.0,2024-03-15,x\n")
    assert (post.id, post.thread_id, post.author) == ("v1.0", "17", "web2.0")


@pytest.mark.parametrize(
    ("date", "date_format"),
    [
        ("2024-03-15 19:00", None),
        ("15 Mar 2024 7:00 pm", None),
        ("45366.79166667", None),
        ("19h 15-03-24", "%Hh %d-%m-%y"),
        ("2024-03-15T10:00Z", None),
        ("15 Mar 2024 10:00 UTC", None),
        ("15 Mar 2024 11:00 +0100", None),
        ("1710496800", None),
    ],
)
def test_a_zone_is_given_to_the_times_that_name_none(tmp_path, date, date_format):
    line = f'{{"id": 1, "board": "b", "created_at": "{date}", "text": "x"}}\n'
    for content in f"date,text\n{date},x\n", line:
        [post], _ = read(tmp_path, content, date_format=date_format, date_zone="Asia/Tokyo")
        assert post.created_at == ASKED


def test_a_zone_follows_summer_time(tmp_path):
    content = "date,text\n31.03.2024 01:30,x\n31.03.2024 03:30,y\n"
    (winter, summer), _ = read(tmp_path, content, date_zone="Europe/Berlin")
    assert (winter.created_at, summer.created_at) == (1_711_845_000, 1_711_845_000 + 3600)


@pytest.mark.parametrize("line", ['2024-03-20,a ""pasted"" row\n', "one long line "])
@pytest.mark.parametrize("size", [1_200_000, 9_000_000])
def test_a_cell_over_the_limit_is_one_bad_record(tmp_path, line, size):
    cell = line * (size // len(line))
    posts, [letter] = read(tmp_path, f'date,text\n2024-03-15,one\n2024-03-16,"{cell}"\n2024-03-17,two\n')
    assert [post.text for post in posts] == ["one", "two"]
    assert (letter.position, letter.reason[:9]) == ("line 3", "too_large")


def test_a_quote_that_never_ends_is_a_stray_one_only_if_rows_follow(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROW_BYTES", 1000)
    start = 'date,text\n2024-03-15,"one\n'
    posts, letters = read(tmp_path, start + "2024-03-16,two\n" * 500)
    assert (len(posts), letters) == (501, [])
    with pytest.raises(BurstwatchError, match="line 2: a row is over"):
        read(tmp_path, start + "more of it\n" * 500)
