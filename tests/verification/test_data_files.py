"""Data files as people save them give the clean file's rows, or a message that names the cause."""

import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import verification
from verification import _limits

ROWS = [[-0.5, 1.0], [0.25, -1.0], [1234.5, 1.0]]
COLUMN = [[-0.5], [0.25], [2.0]]


def read(folder, content, features=("x", "y"), name="data.csv", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    document = {
        "model": {"features": features, "objective": "w^2"},
        "data": {"file": name, **options},
        "dynamics": {"beta": 1, "sigma0": 1, "time": 1},
    }
    return verification.Scenario.from_dict(document, base=folder).to_dict()["data"]["points"]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n-0.5,1\n0.25,-1\n1234.5,1\n",
        "-0.5,1\n0.25,-1\n1234.5,1",
        "a,b\n-0.5,1\n0.25,-1\n1234.5,1\n",
        'Y,note,X\n1,"a; b, c",-0.5\n-1,,0.25\n1,"two\nlines",1234.5\n',
        "y,a\n1,-0.5\n-1,0.25\n1,1234.5\n",
        "x\ty\r\n-0.5\t1\r\n0.25\t-1\r\n1234.5\t1\r\n",
        "x,y\r-0.5,1\r0.25,-1\r1234.5,1\r",
        "\ufeffx;y\n-0,5;1\n0,25;-1\n1234,5;1\n",
        "\ufeff-0,5;1\n0,25;-1\n1.234,5;1\n",
        "-0,5\t1\n0,25\t-1\n1\u202f234,5\t1\n",
        'x,y\n"-0,5",1\n"0,25",-1\n"1234,5",1\n',
        'x,y\n-0.5,1\n0.25,-1\n"1,234.5",1\n',
        "Trial 3, spring 2020\nRun,7\n\nx,y\n\n-0.5,1\n,\n0.25,-1\n1234.5,1\n,\n",
        "Results;;\n;;\nfirst;second;\n-0,5;1;\n0,25;-1;\n1234,5;1;\n",
        "2020 measurements\n-0.5,1\n0.25,-1\n1234.5,1\n",
        "sep=;\nx;y\n-0.5;1\n0.25;-1\n1234.5;1\n",
        "# y x\n1 -5.0e-01\n-1   2.5E-1\n 1 1.2345e+03\n",
        " x , y \n \u22120.5 , +1\n.25, \u22121\n1234.5,1.\n",
        ",a,b\n0,-0.5,1\n1,0.25,-1\n2,1234.5,1\n",
        '"a" "b"\n"1" -0.5 1\n"2" 0.25 -1\n"3" 1234.5 1\n',
        ",-0.5,,1\n,0.25,,-1\n,1234.5,,1\n",
        "x\ty\n-0.5\t1\n0.25\t-1\n1234.5\t1\n".encode("utf-16"),
    ],
)
def test_every_way_of_saving_a_table_gives_its_rows(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "z\n-0,5\n0,25\n2\n",
        "-0,5\n0,25\n2,0\n",
        "Petal length, 2020\nlength\n-0,5\n0,25\n2,0\n",
        "length, cm\n-0,5\n0,25\n2\n",
        "Run 3\n\npetal length\n-0.5\n\n0.25\n2\n",
        '"-0,5"\n"0,25"\n2\n',
        "id,z\n1,-0.5\n2,0.25\n3,2\n",
    ],
)
def test_a_single_column(tmp_path, content):
    assert read(tmp_path, content, ["z"]) == COLUMN


def test_whole_numbers_around_a_comma_are_two_columns_under_two_headings(tmp_path):
    assert read(tmp_path, "id,z\n1,5\n2,25\n", ["z"]) == [[5], [25]]
    assert read(tmp_path, "1,5\n2,25\n") == [[1, 5], [2, 25]]


@pytest.mark.parametrize(
    ("content", "features", "readings"),
    [
        ("1,5\n2,25\n", ["z"], [({"decimal": ","}, [[1.5], [2.25]]), ({"columns": {"z": 1}}, [[5], [25]])]),
        ("1,234\t1\n", ["x", "y"], [({"decimal": ","}, [[1.234, 1]]), ({"decimal": "."}, [[1234, 1]])]),
        ("1,5;2.345\n", ["x", "y"], [({"decimal": ","}, [[1.5, 2345]])]),
    ],
)
def test_an_ambiguous_file_is_refused_until_a_key_settles_it(tmp_path, content, features, readings):
    with pytest.raises(ValueError, match=r"ambiguous.*decimal = "):
        read(tmp_path, content, features)
    for options, rows in readings:
        assert read(tmp_path, content, features, **options) == rows


@pytest.mark.parametrize(
    ("content", "features", "message"),
    [
        ("x,y\n1,2\n\n3,\n5,6\n", ["x", "y"], r"row 4, column 2 \(y\): the cell is empty"),
        ("x,y\n1,2\n3\n5,6\n", ["x", "y"], r"row 3, column 2 \(y\): the cell is empty"),
        ("x,y\n1,2\n3,4,5\n", ["x", "y"], "row 3 has 3 cells, but the header has 2"),
        ("NA,2\n3,4\n5,6\n", ["x", "y"], "row 1, column 1: 'NA'"),
        ("1.5\n3,4\n5,6\n", ["x", "y"], "row 1, column 2: the cell is empty"),
        ("a,b\nn/a,n/a\n3,4\n", ["x", "y"], r"row 2, column 1 \(a\): 'n/a'"),
        ("z\nabc\n1\n2\n", ["z"], r"row 2, column 1 \(z\): 'abc'"),
        ("1.2x\n1\n2\n", ["z"], r"row 1, column 1: '1\.2x'"),
        ("nan\n1\n2\n", ["z"], "row 1, column 1: 'nan'"),
        ("z\n1\n1e999\n", ["z"], "row 3, column 1"),
        ("z\n1\n1_000\n", ["z"], "row 3, column 1"),
        ("x,y\n1,cat\n2,dog\n", ["x", "y"], r"row 2, column 2 \(y\): 'cat'"),
        ("x;y\n1,5;2,5\n3.25;4\n", ["x", "y"], "row 3, column 1.*decimal mark"),
        ("a,b,c\n1.5,2,3\n", ["x", "y"], r'has 3 \(a, b, c\).*columns = \{ x = "a" \}'),
        ("z,z\n1.5,2\n", ["z"], "2 columns are headed 'z'"),
        ("x,y\n", ["x", "y"], "no numbers"),
        ("", ["z"], "it is empty"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xff", ["z"], "save the table as CSV"),
    ],
)
def test_a_fault_is_named_and_no_row_is_dropped(tmp_path, content, features, message):
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        read(tmp_path, content, features)


def test_columns_by_name_by_number_and_for_vectors(tmp_path):
    features = {"x": 2, "y": 1}
    assert read(tmp_path, "y,x2,id,x1\n1,2,3,4\n", features) == [[4, 2, 1]]
    assert read(tmp_path, "a,b,c,d\n1,2,3,4\n", features, columns={"x": ["d", 0], "y": "b"}) == [[4, 1, 2]]
    assert read(tmp_path, "a,b,c\n1,2,3\n", features, columns={"y": "a"}) == [[2, 3, 1]]
    assert read(tmp_path, "0,1,2\n1,2,3\n", features, header=True) == [[1, 2, 3]]
    assert read(tmp_path, "Länge;Nr\n1,5;1\n".encode("cp1252"), ["z"], columns={"z": "Länge"}) == [[1.5]]
    with pytest.raises(ValueError, match="no column 'lenght': did you mean length"):
        read(tmp_path, "length,id\n1.5,2\n", ["z"], columns={"z": "lenght"})


def test_npy_files(tmp_path):
    assert read(tmp_path, npy(np.array(ROWS, dtype="f4")), name="a.npy") == ROWS
    assert read(tmp_path, npy(np.ravel(COLUMN)), ["z"], name="b.npy") == COLUMN
    assert read(tmp_path, npy(np.array([(1, 2.5)], dtype=[("y", "i4"), ("x", "f8")])), name="c.npy") == [[2.5, 1]]
    with pytest.raises(ValueError, match="row 2, column 1: nan"):
        read(tmp_path, npy([1, np.nan]), ["z"], name="d.npy")


@pytest.mark.parametrize("content", [npy(np.array([print], dtype=object)), npy([1j]), npy(np.ones(99))[:-9], b"1,2"])
def test_npy_files_that_are_not_plain_numbers_are_refused(tmp_path, content):
    with pytest.raises(ValueError, match="numbers"):
        read(tmp_path, content, ["z"], name="data.npy")


def test_too_many_rows_and_endless_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "ROWS", 2)
    with pytest.raises(ValueError, match="limit of 2 rows"):
        read(tmp_path, "1\n2\n3\n", ["z"])
    with pytest.raises(ValueError, match="not a regular file"):
        read(tmp_path, "", name=os.devnull)


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2).map(list), min_size=1, max_size=6),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", " ."]),
    top=st.sampled_from(["", "x{0}y\n", "A title\n\nfirst{0}second\n"]),
)
def test_any_numbers_survive(tmp_path_factory, rows, marks, top):
    delimiter, decimal = marks
    lines = [delimiter.join(repr(value).replace(".", decimal) for value in row) for row in rows]
    assert read(tmp_path_factory.mktemp("data"), top.format(delimiter) + "\n".join(lines)) == rows
