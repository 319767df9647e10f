import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftwell.errors import UsageError
from siftwell.steps.start_file import read_start_file

A, B = "https://flats.test/a", "https://flats.test/b?x=1#top"
COMMAS = "https://flats.test/7,114,flat.html"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "urls.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_start_file(path))

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\n  {A}  \r\n\r\n{B}\r\n\r\n",
        f"{A}\r{B}\r",
        f"URL\n{A}\nURL\n{B}\n",
        f"Flats to watch, March\n\nurl\n{A}\n{B}\n",
        f"Flats to watch, March\n{A}\n{B}\n",
        f"# mine\n{A}  # cheap, but far\n#https://flats.test/sold\n// old\n{B}\n",
        f'"{A}"\n"{B}"\n',
        f"'{A}',\n'{B}',\n",
        f"- {A}\n- <{B}>\n",
        f"1. {A}\n2. {B}\n",
        f"```text\n{A}\n{B}\n```",
        f"{A} {B}",
        f"{A},{B}",
        f"{A}, {B}",
        f"{A}\t{B}",
        f"{A},,\n,,\n{B},,\n",
        f"url,name\n{A},One\n{B},Two\n",
        f"url,name\n{A}\n{B},Two\n",
        f"Nuoroda;Kaina\n{A};1,5\n{B};2,5\n",
        f"sep=;\nFlats;\n;\nname;link\nOne, Two;{A}\n;\nNone yet;\nTwo;{B}\n",
        f"One\t{A}\nTwo\t{B}\n",
        f"{A}\t1\n{B}\t2\n",
        f"{A},Flat one\n{B},Two\n",
        f"{A}, one\n{B}, two\n",
        f'"{A}","one"\n"{B}","two"\n',
        f"#,url\n#1,{A}\n#2,{B}\n",
        f"| name | url |\n|---|---|\n| One | {A} |\n| Two | {B} |\n",
        f'name,url\n"One\nand a half",{A}\n"A ""big"" one",{B}\n',
        f"photo,URL\n{A}.jpg,{A}\n{A}.png,{B}\n",
        f"Taken from https://flats.test today\nname,url\nOne,{A}\nTwo,{B}\n",
        f"name,url\nOne,{A}\nname,url\nTwo,{B}\n",
    ],
)
def test_every_usual_layout_gives_the_same_urls(read, content):
    assert read(content) == [A, B]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read(f"name\turl\nCafé\t{A}/café\n".encode(encoding)) == [f"{A}/café"]


def test_an_accent_far_down_the_file_is_read_right(read):
    assert read(f"{A}\n" * 3000 + f"{A}/ąžuolas\n")[-1] == f"{A}/ąžuolas"


@pytest.mark.parametrize(
    "content", [f"{A}\n{COMMAS}\n", f"url\n{COMMAS}\n", f'"{COMMAS}"\n', f"1;{COMMAS}\n"]
)
def test_commas_inside_a_url_are_kept(read, content):
    assert read(content)[-1] == COMMAS


def test_a_url_inside_a_url_is_one_url(read):
    assert read(f"https://archive.test/2020/{A}\n") == [f"https://archive.test/2020/{A}"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A},1\n{B},2\n", r'line 1: "," may be part of the URL'),
        (f"{A}\nflats.test/b\n", r'line 2: .* write "https://flats.test/b"'),
        (f"flats.test/b\n{A}\n", r"line 1: .* has no scheme"),
        (f"flats.test\n{A}\n", r"line 1: .* has no scheme"),
        (f"htps://flats.test/b\n{A}\n", r"line 1: .* must start with http"),
        (f"name,url\nOne,www.flats.test\nTwo,{A}\n", r"line 2: .* has no scheme"),
        ("name,url\nOne,www.flats.test\n", r"line 2: .* has no scheme"),
        (f"{A}\n\nask Ona\n", r'line 3: "ask Ona" is not a URL'),
        (f"{A}\n{B} nice\n", r"line 2: .* text beside the URL"),
        (f"{A}\nhttps://flats.test:port/\n", r"line 2: .* not a valid URL"),
        (f"page one,page two\n{A},{B}\n{A},{B}\n", r"columns 1 and 2 both hold URLs"),
        (f"url,name\n{COMMAS},One\n", r"line 2: has more than 2 cells"),
        (f"name,url\nOne,{COMMAS}\n", r"line 2: has more than 2 cells"),
        (f"name,url\nOne,{A}\n{B},\n", r"line 3: has a URL in column 1"),
        (f"name,url\nOne,{A}\nsee {B},\n", r"line 3: has a URL in column 1"),
        (f'name,url\nOne,{A}\n"Two,{B}\nThree,{A}\n', r"line 3: a quotation mark"),
        ("", "holds no URL"),
        ("url\n", "holds no URL"),
        (b"PK\x03\x04\x14\x00\x00\x00", "save it as CSV"),
        pytest.param("x" * 9_000_000, "line 1: is longer than", id="long"),
    ],
)
def test_what_is_not_certain_is_refused_with_its_line(read, content, message):
    with pytest.raises(UsageError, match=rf"urls\.csv: .*{message}"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"nope\.txt: cannot be read"):
        list(read_start_file(tmp_path / "nope.txt"))


@given(
    rows=st.lists(st.tuples(st.text('ab ,;"|ž', max_size=8), st.text("ab,;|=?/", max_size=8)), min_size=1),
    separator=st.sampled_from(",;\t|"),
    url_first=st.booleans(),
)
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator, url_first):
    table = [("name", "url"), *((name, f"{A}/{path}") for name, path in rows)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(row[::-1] if url_first else row for row in table)
    path = tmp_path_factory.mktemp("start") / "urls.csv"
    path.write_bytes(saved.getvalue().encode())
    assert list(read_start_file(path)) == [url for _, url in table[1:]]
