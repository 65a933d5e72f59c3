import gzip
import io
import struct

import numpy as np
import pytest

from netc_runtime.data import Field, Request, read_all, writing
from netc_runtime.data.writing import Named, write_bed, write_csv

IMAGE = Field("image", ("image",), (2, 3, 1))
DIGIT = Field("digit", ("digit",), is_category=True, symbols=(0, 1, 2), is_target=True)
BASE = Field("base", ("base",), is_category=True, symbols=tuple("ACGT"), is_sequence=True)
LEVEL = Field("level", ("level",), is_sequence=True)
IMAGES = np.arange(12).reshape(2, 2, 3)


def idx(array, code=0x08, dtype=">u1"):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.astype(dtype).tobytes()
    )


def npy(*array, **arrays):
    file = io.BytesIO()
    np.save(file, *array) if array else np.savez(file, **arrays)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, labels=None, **options):
        (tmp_path / "data").write_bytes(content)
        (tmp_path / "labels").write_bytes(labels or b"")
        return read_all(tmp_path / "data", Request(fields, **options), labels and tmp_path / "labels")

    return read


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (idx(IMAGES), idx(np.array([2, 0]))),
        (gzip.compress(idx(IMAGES, 0x0D, ">f4"), mtime=0), b"2\n0\n"),
        (npy(IMAGES), b"id,Digit\na,2\nb,0\n"),
        (gzip.compress(npy(IMAGES), mtime=0), npy(np.array([[2], [0]]))),
        (npy(Image=IMAGES, digit=[2, 0], other=[1]), None),
        (npy(x=IMAGES, y=[2, 0]), None),
    ],
    ids=range(6),
)
def test_arrays(read, images, labels):
    values = read(images, IMAGE, DIGIT, labels=labels).values
    assert values["image"].tolist() == IMAGES[..., None].tolist()
    assert values["digit"].tolist() == [2, 0]


def test_npy_is_mapped_and_not_loaded(read):
    assert isinstance(read(npy(IMAGES), IMAGE).values["image"], np.memmap)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (idx(IMAGES)[:-1], b"1\n1\n", r"shape \[2, 2, 3\] takes 12 bytes, and it has 11"),
        (idx(IMAGES), b"1\n", "holds 2 examples, and .* has targets for 1"),
        (idx(IMAGES), None, "--labels"),
        (npy(IMAGES.reshape(2, 6)), b"1\n1\n", r"shape \[2, 6\], and 'image' needs \[examples, 2, 3, 1\]"),
        (npy(np.array([{}])), b"1\n", "cannot be read as arrays"),
        (npy(a=IMAGES, b=[1, 2]), None, "has no array 'image': it has 'a', 'b'"),
    ],
    ids=range(6),
)
def test_faults_in_arrays(read, images, labels, message):
    with pytest.raises(ValueError, match=message):
        read(images, IMAGE, DIGIT, labels=labels)


def test_an_array_is_one_sequence_or_several(read):
    assert [len(each) for each in read(npy(np.ones((5, 1))), LEVEL).values["level"]] == [5]
    assert [len(each) for each in read(npy(np.ones((2, 5))), LEVEL).values["level"]] == [5, 5]


def test_fasta(read):
    examples = read(b"\xef\xbb\xbf>one first\r\nAC\r\n;note\r\n\r\ngt \r\n>two\n>\nA", BASE)
    assert (examples.values["base"], examples.ids) == (["ACgt", "", "A"], ["one", "two", 3])
    assert examples.place("base", 0, 2).endswith("data, record 'one' (line 1), position 2")


def test_plain_text(read):
    assert read(b"ACG\n\nA C,T\n", BASE).values["base"] == ["ACG", "ACT"]
    word = Field("word", ("word",), is_category=True, is_sequence=True, is_vocabulary=True)
    assert [len(each) for each in read(b"> so\nno, word, here\nend\n", word).values["word"]] == [2, 3, 1]
    levels = read(b"1.5 2, NA\n3,,4\n", LEVEL).values["level"]
    assert [each.tolist() for each in levels] == [["1.5", "2", None], ["3", None, "4"]]
    with pytest.raises(ValueError, match=r"a sequence of one step.*--columns level"):
        read(b"1\n2\n3\n", LEVEL)


def test_decimal_commas_in_plain_text_part_no_steps(read):
    with pytest.raises(ValueError, match="may be one number or two"):
        read(b"1,5\n2\n3,25\n", LEVEL)
    for content, options, expected in [
        (b"1,5\n2\n", {"decimal": ",", "columns": ("level",)}, [[1.5, 2]]),
        (b"1,5 2\n", {"decimal": ","}, [[1.5, 2]]),
        (b"1,5\n2\n", {"decimal": "."}, [[1, 5], [2]]),
    ]:
        assert [
            each.astype(float).tolist() for each in read(content, LEVEL, **options).values["level"]
        ] == expected


@pytest.mark.parametrize(
    ("data", "wanted"), [(b">a\nAC\n>b\nG\n", BASE), (b"id,x\na,1\nb,2\n", Field("x", ("x",)))]
)
def test_labels_in_another_order_than_the_data_are_refused(read, data, wanted):
    assert read(data, wanted, DIGIT, labels=b"name,digit\na,2\nb,0\n").values["digit"].tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"row 2, column 'digit': this is for 'b', where .* has 'a'"):
        read(data, wanted, DIGIT, labels=b"name,digit\nb,0\na,2\n")


def test_labels_for_each_step(read):
    state = Field(
        "state", ("state",), is_category=True, symbols=("in", "out"), is_sequence=True, is_target=True
    )
    for labels in (b"in out\nout\n", b"state\nin\nout\nout\n", b"in\nout\nout\n"):
        found = read(b">a\nAC\n>b\nG\n", BASE, state, labels=labels).values["state"]
        assert [each.tolist() for each in found] == [["in", "out"], ["out"]]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(min(len(data), rng.choice([16, 1000])) + 1))
        piece = [rng.bytes(rng.integers(4)), b"\xff" * 4, b"\0", b">", b"\n", b"\r", b";", bytes(data[:at])]
        data[at : at + rng.choice([0, 1, 1, 4, 1000])] = piece[rng.integers(len(piece))]
    return bytes(data)


FUZZED = {
    "idx": (idx(IMAGES), IMAGE),
    "float idx": (idx(IMAGES, 0x0E, ">f8"), IMAGE),
    "fasta": (b">one first\nACGT\nAC\n>two\nGG\n", BASE),
}


@pytest.mark.parametrize("kind", FUZZED)
def test_mutated_files_are_read_or_refused_by_name(read, tmp_path, kind):
    content, wanted = FUZZED[kind]
    rng = np.random.default_rng(0)
    outcomes = set()
    for round in range(400):
        data = mutated(content if round % 4 else gzip.compress(content, mtime=0), rng)
        try:
            examples = read(data, wanted)
            assert len(examples.values[wanted.name]) == examples.count > 0
            outcomes.add("read")
        except ValueError as error:
            assert str(tmp_path) in str(error), data
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def written(write, *batches):
    file = io.BytesIO()
    write(file, batches)
    return file.getvalue().decode()


def test_text_cannot_become_a_formula():
    cells = ["=1+1", " @SUM(A1)", "+cmd|x", "-2+3", "\tx", "-", "-2.5", 'a,"b"', None]
    assert written(write_csv, [("=name", cells)]).splitlines() == [
        *["'=name", "'=1+1", "' @SUM(A1)", "'+cmd|x", "'-2+3", "'\tx"],
        *["-", "-2.5", '"a,""b"""', "NA"],
    ]


def test_batches_share_a_header():
    batch = [("a", np.array([-0.1], np.float32)), ("a", np.array([7]))]
    assert written(write_csv, batch, batch) == "a,a\n-0.1,7\n-0.1,7\n"


@pytest.mark.parametrize("few_rows", [0, 100])
def test_few_rows_are_written_as_many_are(monkeypatch, few_rows):
    monkeypatch.setattr(writing, "FEW_ROWS", few_rows)
    names = Named(np.arange(5), ["chr 1", '=a,"b"', "c\nd", 7, "e\rf"])
    batch = [("id", names), ("start", np.arange(5))]
    assert written(write_csv, batch) == 'id,start\nchr 1,0\n"\'=a,""b""",1\n"c\nd",2\n7,3\n"e\rf",4\n'
    assert written(write_bed, batch) == 'chr_1\t0\n=a,"b"\t1\nc_d\t2\n7\t3\ne_f\t4\n'
