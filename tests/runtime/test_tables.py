import gzip
import io
import sys

import numpy as np
import polars as pl
import pytest

from netc_runtime.data import Field, Request, read_all, read_batches, source

CLEAN = "bill_length,mass,island,species\n39.1,3750,Dream,Adelie\nNA,3800,,Gentoo\n40.25,-12,Biscoe,Adelie\n"
PENGUINS = (
    Field("bill_length", ("bill_length",)),
    Field("mass", ("mass",)),
    Field("island", ("island",), is_category=True, symbols=("Biscoe", "Dream")),
    Field("species", ("species",), is_category=True, symbols=("Adelie", "Gentoo"), is_target=True),
)
EXPECTED = {
    "bill_length": [39.1, np.nan, 40.25],
    "mass": [3750, 3800, -12],
    "island": ["Dream", None, "Biscoe"],
    "species": ["Adelie", "Gentoo", "Adelie"],
}
X = Field("x", ("x",))
TENSOR = Field("x", ("x",), (2,))
Y = Field("y", ("y",), is_target=True)
WORD = Field("word", ("word",), is_category=True, is_sequence=True, is_vocabulary=True)
TAG = Field("tag", ("tag",), is_category=True, symbols=("A", "B"), is_sequence=True, is_target=True)


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_all(tmp_path / name, Request(fields or PENGUINS, **options))

    return read


def assert_values(examples, expected):
    def listed(values):
        return [listed(each) for each in values] if isinstance(values, list) else values.tolist()

    np.testing.assert_equal({name: listed(values) for name, values in examples.values.items()}, expected)


def each_row(change, separator=","):
    return "".join(separator.join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and grouping": CLEAN.replace(",", ";").replace(".", ",").replace("3750", "3.750"),
    "quoted decimal commas": each_row(lambda row: [f'"{cell}"'.replace(".", ",") for cell in row]),
    "grouping": CLEAN.replace("3750", '"3,750"'),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted tabs": each_row(lambda row: [f'"{cell}"' for cell in row], "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "reordered": each_row(reversed),
    "letter case": CLEAN.replace("bill_length,mass", "Bill Length, MASS "),
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,\n  \nNA") + ",,,\n\n",
    "title": "Penguins, by island\n\n" + CLEAN,
    "padded title": "Penguins,,,\nspecies,3,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted": each_row(lambda row: [f'"{cell}"' for cell in row]),
    "spaces": each_row(lambda row: [f'"{cell}"' for cell in row], ", "),
    "trailing separator": each_row(lambda row: [*row, ""]),
    "other column": each_row(lambda row: [*row, '5" nail']),
    "line break in a cell": CLEAN.replace("\n", ',"a,\n""b"""\n').replace('"a,\n""b"""', "note", 1),
    "line break in a name": CLEAN.replace("bill_length", '"Bill\nlength"'),
    "long cell": each_row(lambda row: [*row, "x" * 200_000]),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_result(read, form):
    assert_values(read(SAVED_FORMS[form]), EXPECTED)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet(read, pack):
    file = io.BytesIO()
    pl.read_csv(CLEAN.encode(), null_values="NA").cast({"species": pl.Categorical}).write_parquet(file)
    assert_values(read(pack(file.getvalue()), name="[a].parquet"), EXPECTED)
    with pytest.raises(ValueError, match="cannot be read as Parquet"):
        read(file.getvalue()[:-9], name="cut.parquet")


def test_damaged_parquet_is_refused_without_a_backtrace(read, capfd):
    file, rng, refused = io.BytesIO(), np.random.default_rng(0), 0
    pl.DataFrame({"x": np.arange(50.0), "y": np.arange(50)}).write_parquet(file, compression="uncompressed")
    for _ in range(400):
        data = bytearray(file.getvalue())
        data[rng.integers(5, len(data))] = rng.integers(256)
        try:
            assert read(bytes(data), X, Y).count == 50
        except ValueError as error:
            assert "data.csv" in str(error)
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""


def test_parquet_of_other_types(read):
    file = io.BytesIO()
    text = pl.Series(["1,500"], dtype=pl.Categorical)
    pl.DataFrame({"p": text, "q": [True], "__index_level_0__": [7], "list": [[1]]}).write_parquet(file)
    assert_values(read(file.getvalue(), TENSOR, decimal=",", ignore=("list",)), {"x": [[1.5, 1]]})
    with pytest.raises(ValueError, match="column 'list' holds List"):
        read(file.getvalue(), TENSOR, keep=("list",))
    with pytest.raises(ValueError, match="--columns is for a table without a header"):
        read(file.getvalue(), TENSOR, columns=("q", "p"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_values(read_all("-", Request(PENGUINS)), EXPECTED)


def test_other_encodings_are_named_and_can_be_given(read):
    with pytest.raises(ValueError, match=r"not text in the expected encoding.*--encoding"):
        read(CLEAN.encode("utf-16"))
    assert_values(read(CLEAN.encode("utf-16"), encoding="utf-16"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("3800", "heavy"), "data.csv, row 3, column 'mass': 'heavy' is not a number"),
        (
            "Title\n\n" + CLEAN.replace("\n40.25", "\n\n4o"),
            "row 7, column 'bill_length': '4o' is not a number",
        ),
        (CLEAN.replace("3800,", ""), "row 3: 'NA,,Gentoo' has 3 cells, and the table has 4 columns"),
        (CLEAN.replace("40.25", "40,25"), "row 4: .* has 5 cells"),
        (CLEAN.replace("Gentoo", '"Gentoo'), "row 3: unexpected end of data"),
        (CLEAN.replace("mass", "weight"), "has no column 'mass': it has 'bill_length', 'weight'"),
        (CLEAN.replace("mass,island", "Mass,MASS"), r"columns 2 \('Mass'\) and 3 \('MASS'\) could both be"),
        (
            CLEAN.replace(",", ";").replace("39.1", "39,1"),
            "'39,1' is not a number in a file whose decimal mark",
        ),
        ("\n".join(sorted(CLEAN.splitlines(), key=str.lower)), "row 1 looks like data, and stands above"),
        (CLEAN.replace("bill_length", '"bill\nlength"').replace("3800", "x"), "row 3, column 'mass'"),
        (CLEAN + "39.7,2513,Average,\n", "row 5: 'Average' marks a row of totals"),
        (CLEAN.splitlines()[0], "holds no data"),
        ("", "holds no data"),
        (CLEAN + "79.35,7538,Total,\n", "row 5: 'Total' marks a row of totals"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_an_ambiguous_number_needs_the_decimal_mark(read):
    with pytest.raises(ValueError, match="row 2, column 'x': '1,234' can be read in two ways"):
        read("x\ty\n1,234\t5\n", X)
    assert_values(read("x\ty\n1,234\t5\n", X, decimal="."), {"x": [1234]})
    assert_values(read("x\ty\n1,234\t5\n", X, decimal=","), {"x": [1.234]})


def test_between_semicolons_a_point_may_group_digits(read):
    with pytest.raises(ValueError, match=r"row 2, column 'x': '1.234' can be read in two ways"):
        read("x;y\n1.234;5\n567;6\n", X)
    assert_values(read("x;y\n1.234;5\n567;6\n", X, decimal=","), {"x": [1234, 567]})
    assert_values(read("x;y\n1.234;5\n0.567;6\n", X), {"x": [1.234, 0.567]})
    assert_values(read("x;y\n1.234;5\n\N{MINUS SIGN}1 000,5;6\n", X), {"x": [1234, -1000.5]})


def test_whole_numbers_in_groups_need_no_decimal_mark(read):
    assert_values(read("x;y\n12 345;5\n1'000'000;6\n", X), {"x": [12345, 1e6]})
    with pytest.raises(ValueError, match="is not a number"):
        read("x;y\n\N{FULLWIDTH DIGIT ONE};5\n", X)


def test_decimal_commas_in_one_column(read):
    assert_values(read("1\n2,5\n3,5\n", X, decimal=","), {"x": [1, 2.5, 3.5]})
    assert_values(read("1\n2,5\n3,5\n", X, decimal=",", columns=("x",)), {"x": [1, 2.5, 3.5]})
    assert_values(read("x\n1\n2,5\n", X), {"x": [1, 2.5]})
    with pytest.raises(ValueError, match="can be read in two ways"):
        read('x\n"1,234"\n', X)


def test_a_blank_line_in_one_column_is_ambiguous(read):
    assert_values(read('x\n1\nNA\n""\n2\n\n', X), {"x": [1, np.nan, np.nan, 2]})
    with pytest.raises(ValueError, match="row 3 is blank"):
        read("x\n1\n\n2\n", X)


def test_what_is_left_out_is_reported(read, caplog):
    read("Title\n" + SAVED_FORMS["empty rows"])
    assert "the header is row 2" in caplog.text
    assert "empty rows left out: 3, from row 4" in caplog.text


def test_symbols_win_over_missing_marks_and_match_however_accents_are_stored(read):
    region = Field("x", ("x",), is_category=True, symbols=("NA", "Zoë", 7))
    assert_values(read("x,y\nNA,\n Zoe\u0308,\n7,\n,1\n", region), {"x": ["NA", "Zoë", 7, None]})


def test_a_lone_tensor_takes_the_other_columns_and_finds_them_again(read):
    examples = read(",b,y,id,a\n0,1,2,p,3\n", TENSOR, Y, ignore=("id",))
    assert_values(examples, {"x": [[1, 3]], "y": [2]})
    assert examples.columns == {"x": ("b", "a")}
    assert examples.place("x", 0, 1).endswith("data.csv, row 2, column 'a'")
    assert_values(read("A,new,B\n3,0,1\n", Field("x", ("b", "a"), (2,))), {"x": [[1, 3]]})
    with pytest.raises(
        ValueError, match=r"'x' takes 2 columns, and .* has 3 for it: 'b', 'id', 'a'. --ignore"
    ):
        read("b,y,id,a\n1,2,p,3\n", TENSOR, Y)
    with pytest.raises(ValueError, match=r"no column 'y'.*--target-column"):
        read("a,b,c\n1,2,3\n", TENSOR, Y)


def test_numbered_columns_make_a_tensor(read):
    assert_values(read("x_1,z,x_0\n1,2,3\n", TENSOR), {"x": [[3, 1]]})


def test_a_first_row_of_values_is_never_taken_for_a_header(read):
    assert_values(read("1,2\n3,4\n", TENSOR), {"x": [[1, 2], [3, 4]]})
    assert_values(read("1;2,5;3\n", TENSOR, Field("y", ("1",), is_target=True)), {"x": [[2.5, 3]], "y": [1]})
    assert_values(read("1,2\n3,4\n", X, Y, columns=("y", "x")), {"x": [2, 4], "y": [1, 3]})
    for saved in ("1,2,\n3,4,\n", '"1"\t"2"\n"3"\t"4"\n'):
        assert_values(read(saved, X, Y, columns=("y", "x")), {"x": [2, 4], "y": [1, 3]})
    assert_values(read("Y,X\n3,4\n", X, Y, columns=("y", "x")), {"x": [4], "y": [3]})
    with pytest.raises(ValueError, match="--columns"):
        read("1,2\n3,4\n", X, Field("z", ("z",)))
    with pytest.raises(ValueError, match="--columns"):
        read("a\tA\n" * 9 + "word\tB\nb\tA\n", WORD, name="a.tsv")


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("NULL,TRUE", [np.nan, 1]),
        ("\N{MINUS SIGN}1,#N/A", [-1, np.nan]),
        ("\ufeff1,2", [1, 2]),
        (",2", [np.nan, 2]),
    ],
)
def test_an_unusual_first_row_is_data(read, first, expected):
    assert_values(read(f"{first},\n3,4,\n", TENSOR), {"x": [expected, [3, 4]]})


def test_a_bad_first_row_is_no_header(read):
    with pytest.raises(ValueError, match=r"row 1, column '1': '\?' is not a number"):
        read("?,2\n3,4\n", TENSOR)


def test_a_title_is_never_read_as_data(read):
    assert_values(read("Title,\np,q\n1,2\n", TENSOR), {"x": [[1, 2]]})
    assert_values(read("Title,\nx,y\n1,2\n", X, columns=("x", "y")), {"x": [1]})
    for top, rest in [("Title,", "a,A\nb,B\n"), ("Words,counted", "a,1\nb,2\n")]:
        with pytest.raises(ValueError, match=r"row 1 .* looks like a title or a header"):
            read(f"{top}\n{rest}", WORD, columns=("word", "other"))
    assert_values(read("a,\nb,B\nc,\n", WORD, columns=("word", "tag")), {"word": [["a", "b", "c"]]})


def test_symbols_as_spreadsheets_and_our_own_results_write_them(read):
    flag, sign = (Field("x", ("x",), is_category=True, symbols=each) for each in [(0, 1), ("-LRB-", "a")])
    assert_values(read("x\nTRUE\nfalse\n1\n", flag), {"x": [1, 0, 1]})
    assert_values(read("x\n'-LRB-\n'a\n", sign), {"x": ["-LRB-", "'a"]})


def test_a_last_word_is_no_total(read):
    assert_values(read("word,y\nthe,1\nsum,1\n", WORD, Y), {"word": [["the", "sum"]], "y": [1]})


def test_tabs_have_no_quoting_and_blank_lines_part_sequences(read):
    tokens = '"\tA\nhi\tB\n"\tA\n\n\n#\tB\n\n'
    examples = read(tokens, WORD, TAG, name="a.tsv", columns=("word", "tag"))
    assert_values(examples, {"word": [['"', "hi", '"'], ["#"]], "tag": [["A", "B", "A"], ["B"]]})
    assert examples.place("tag", 1, 0).endswith("a.tsv, row 6, column 'tag'")
    with pytest.raises(ValueError, match="row 1: a lone quote would make one cell of several rows"):
        read(tokens.replace("\t", ","), WORD, TAG, columns=("word", "tag"))


def test_a_value_for_a_whole_sequence(read):
    examples = read("id,word,y\np,a,\np,b,1\nq,c,2\nq,d,2\n", WORD, Y, group="id")
    assert_values(examples, {"word": [["a", "b"], ["c", "d"]], "y": [1, 2]})
    assert examples.ids == ["p", "q"]
    with pytest.raises(ValueError, match=r"row 3, column 'y': 2.0 differs from 1.0 in row 2"):
        read("id,word,y\np,a,1\np,b,2\n", WORD, Y, group="id")


@pytest.mark.parametrize("block_size", [20, 37, 100])
def test_blocks_change_nothing(tmp_path, monkeypatch, block_size):
    rng = np.random.default_rng(0)
    sequences = [rng.choice(["a", "b,c", 'd"', "e\nf"], length).tolist() for length in rng.integers(1, 9, 30)]
    rows = [(str(index), word) for index, words in enumerate(sequences) for word in words]
    pl.DataFrame(rows, ["id", "word"], orient="row").write_csv(tmp_path / "a.csv")
    monkeypatch.setattr(source, "BLOCK_SIZE", block_size)
    batches = list(read_batches(tmp_path / "a.csv", Request((WORD,), group="id")))
    assert len(batches) > 5
    assert [words.tolist() for batch in batches for words in batch.values["word"]] == sequences
    assert f"row {len(rows) + 1}," in batches[-1].place("word", batches[-1].count - 1, len(sequences[-1]) - 1)


def test_text_that_starts_like_compressed_data(read):
    assert_values(read("x^2\n\n\n+\n", WORD, columns=("word",)), {"word": [["x^2"], ["+"]]})
