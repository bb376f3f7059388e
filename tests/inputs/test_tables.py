import numpy as np
import openpyxl
import pytest

from fcverse.core.errors import InputError
from fcverse.io import rows
from fcverse.io.tables import read_table

IDS = ["001", "010", "1", "NA", "1e3", "None"]
CLEAN = "subject\ttr\tsite\n" + "".join(f"{subject}\t0.72\tZürich Nord\n" for subject in IDS)
CSV = CLEAN.replace("\t", ",")
SAVED = {
    "tabs": CLEAN,
    "commas": CSV,
    "spaces after commas": CLEAN.replace("\t", ", "),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(".", ","),
    "quoted decimal commas": CSV.replace("0.72", '"0,72"'),
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "bare cr": CSV.replace("\n", "\r"),
    "header case": CSV.replace("subject,tr,site", " Subject ,TR,SITE"),
    "alias": CSV.replace("subject", "participant_id"),
    "alias in words": CSV.replace("subject", "Participant ID"),
    "blank rows": "\n" + CSV.replace("\n", "\n,,\n\n"),
    "excel hint": "sep=,\n" + CSV,
    "title": "Scans, first wave\n\n" + CLEAN,
    "padded title": "Scans,,\n" + CSV,
    "trailing separators": CSV.replace("\n", ",,\n"),
    "row numbers": "".join(f"{index - 1 if index else ''},{line}\n" for index, line in enumerate(CSV.splitlines())),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "scans.csv").write_bytes(text.encode())
        return tmp_path / "scans.csv"

    return save


@pytest.mark.parametrize("required", [(), ("subject", "tr")])
@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_table(saved, form, required):
    table = read_table(saved(SAVED[form]), required, {"participant_id": "subject"})
    assert table.columns == ["subject", "tr", "site"]
    assert table.text("subject") == IDS
    assert table.text("site") == ["Zürich Nord"] * 6
    assert table.numbers("TR").tolist() == [0.72] * len(table)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("site", ["Zürich Nord", "drug\u00a0a", "São Paulo \u2013 “B”", "Å ±µ°"])
def test_every_encoding_gives_the_same_text(tmp_path, encoding, site):
    (tmp_path / "a.txt").write_bytes(("subject\tsite\r\n" + "1\tA\r\n" * 2000 + f"2\t{site}\r\n").encode(encoding))
    assert read_table(tmp_path / "a.txt").text("site")[-1] == site


@pytest.mark.parametrize(
    "text",
    [
        "# a pipeline\n# regressors:\n# RotY\tX\n1.5\t2\n3\t4\n",
        "# made by a script\n# RotY X\n1.5 2\n3 4\n",
        "# two words\nRotY X\n1.5 2\n3 4\n",
        "#,RotY,X\n1,1.5,2\n2,3,4\n",
        "RotY,X\nTurn about y,mm\n1.5,2\n3,4\n",
    ],
)
def test_comments_and_descriptions_are_passed_over(saved, text):
    assert read_table(saved(text)).cells == {"roty": ["1.5", "3"], "x": ["2", "4"]}


def test_valid_utf8_is_never_taken_for_windows_text(saved):
    assert read_table(saved("name\n\u9698\u5c97\u8702\u52ab\u9698\u5c97\nRégion 3\n")).text("name")[1] == "Région 3"


def test_thousands_may_be_set_apart_by_spaces(saved):
    assert read_table(saved("id;income\na;1\u00a0200,5\nb;35 000\n")).numbers("income").tolist() == [1200.5, 35000]


def test_a_first_row_with_a_word_for_a_number_is_no_description(saved):
    assert len(read_table(saved("subject,age\nS1,unknown\nS2,30\nS3,31\n"))) == 3


def test_a_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Wave 1"], [], ["Subject", "TR", "note"], [1, 0.72], ["NA", 2, "moved"]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "scans.xlsx")
    table = read_table(tmp_path / "scans.xlsx")
    assert (table.text("subject"), table.text("note"), table.lines) == (["001", "NA"], ["", "moved"], [4, 5])
    assert table.numbers("tr").tolist() == [0.72, 2]


def test_missing_marks_are_nan_and_names_are_not_numbers(saved):
    table = read_table(saved("age,network,code\nn/a,None,1_2\nNA,Vis,3\nNaN,Vis,4\n,Vis,5\n-1e3,Vis,6\n"))
    np.testing.assert_array_equal(table.numbers("age"), [np.nan] * 4 + [-1000])
    assert [table.is_numeric(column) for column in table.columns] == [True, False, False]
    with pytest.raises(InputError, match="'1_2' is not a number"):
        table.numbers("code")


def test_lines_count_blank_rows_and_cells_of_several_lines(saved):
    assert read_table(saved('subject,note\n\na,"two\nlines"\nb,x\n')).lines == [3, 5]


def test_an_alias_yields_to_the_name_itself(saved):
    table = read_table(saved("participant_id,subject\nsub-1,1\n"), aliases={"participant_id": "subject"})
    assert table.text("subject") == ["1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,tr\na,2\nb,two\n", r"scans.csv, line 3, column 'tr': 'two' is not a number"),
        ("subject,tr\na,inf\n", "'inf' is too large"),
        ("subject,tr\na,1e999\n", "too large"),
        ("subject\ttr\na\t1,500\n", "decimals or thousands"),
        ("subject;tr\na;1.500\nb;980\n", "decimals or thousands"),
        ("subject;tr\na;1,5\nb;1.500\n", "one decimal mark"),
        ("subject,tr,TR\na,1,2\n", "2 columns are read as 'tr'"),
        ("subject,tr\na,0,72\n", "line 2: 3 cells, but the header on line 1 names 2"),
        ("subject,tr\na,1\nb,1\nc\n", "line 4: 1 cells"),
        ("subject,,tr\na,x,1\n", "column 2 has values but no name"),
        ("subject,tr\na,1\nsubject,tr\n", "line 3: the header is repeated"),
        ('subject,tr\n"a,1\nb,2\nc,3\n', "line 2.*quotation marks"),
        ("subjekt,tr\na,1\n", "no column 'subject'; it has 'subjekt', 'tr'"),
        ("subject,rt\na,1\n", "no column 'tr'"),
        ("subject,tr\n", "no rows"),
        ("\n\n", "empty"),
    ],
)
def test_a_faulty_table_is_refused_by_name(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text), ["subject"]).numbers("tr")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.csv", b"\x81\x00\x8d\xff\x00", "not text in UTF-8"), ("a.xlsx", CSV.encode(), "not a readable workbook")],
)
def test_other_bytes_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(saved, monkeypatch, limit):
    monkeypatch.setattr(rows, limit, 10)
    with pytest.raises(InputError, match="limit"):
        read_table(saved(CLEAN))
