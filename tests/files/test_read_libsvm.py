"""LIBSVM text."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import read_table
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from svmqp.core.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "+1 1:0.5 3:-2\n-1\n+1 2:7\n",
        "# made, by: hand\n\n1\t1:.5   3:-2e0 # one\r\n-1 \r1 2:7. 3:0",
        "1 qid:1 1:0.5 3:−2\n-1 qid:1\n1 qid:2 2:7\n",
        "1 0:0.5 2:-2\n-1\n1 1:7\n",
    ],
)
def test_the_same_rows_written_another_way(read, content):
    table = read(content)
    assert isinstance(table.X, sparse.csr_array)
    assert_array_equal(table.X.toarray(), [[0.5, 0, -2], [0, 0, 0], [0, 7, 0]])
    assert_array_equal(table.y, [1, -1, 1])
    assert table.feature_names is None
    assert bool(table.notices) == (" 0:" in content)


def test_labels_may_be_words(read):
    assert read("spam 1:1\nham 2:1\n").y.tolist() == ["spam", "ham"]


def test_rows_with_only_a_label_may_come_first(read):
    assert read("-1\n" * 500 + "1 2:1\n").X.shape == (501, 2)


def test_an_empty_first_column_stays_and_no_digit_is_lost(read):
    table = read("1 2:1\n-1 2:0.30000000000000004 3:0\n")
    assert_array_equal(table.X.toarray(), [[0, 1, 0], [0, 0.1 + 0.2, 0]])


@pytest.mark.parametrize("comment", [None, "from scikit-learn"])
def test_a_file_that_counts_from_0_and_never_uses_it(tmp_path, comment):
    X = np.array([[0, 1], [0, 0.25]])
    dump_svmlight_file(X, [1, -1], str(tmp_path / "data"), comment=comment)
    table = read_table(tmp_path / "data", index_base=None if comment else 0)
    assert_array_equal(table.X.toarray(), X)


def test_index_0_in_a_file_said_to_count_from_1(read):
    with pytest.raises(InputError, match="line 2 has index 0; use --index-base 0"):
        read("1 1:1\n-1 0:1\n", index_base=1)


def test_lines_are_counted_across_blocks(read):
    with pytest.raises(InputError, match="line 40001: '1:2' is out of order"):
        read("+1 1:0.5 2:1\n" * 40_000 + "-1 2:1 1:2\n")


def test_scikit_learn_accepts_the_indices(read):
    table = read("-1 2:1\n-1 1:1\n1 1:3\n1 1:4 2:1\n")
    assert table.X.indices.dtype == table.X.indptr.dtype == np.int32
    assert SVC(kernel="linear").fit(table.X, table.y).intercept_ == pytest.approx([-2], abs=1e-2)


def test_the_largest_index(read):
    table = read("1 100000000:1\n-1 3:2\n", scale="range")
    assert (table.X.shape, table.X[0, 99_999_999], table.X[0, 2]) == ((2, 100_000_000), 1, -1)
    assert len(str(table.recipe.to_dict())) < 500


def test_kernel_rows_pick_their_own_columns(read):
    table = read("1 0:3 1:2 2:1 3:9\n-1 0:1 1:5 2:0 3:2\n", precomputed=True)
    assert_array_equal(table.X, [[9, 2], [2, 5]])


def test_a_kernel_read_as_features_gets_a_notice(read):
    assert "--kernel precomputed" in read("1 0:1 1:5 2:2\n-1 0:2 1:2 2:9\n").notices[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1:1 2:1", "label is missing"),
        ("1,2 1:1", "multilabel"),
        ("one 1:1", "'one' is not a number"),
        ("nan 1:1", "'nan' is missing"),
        ("inf 1:1", "'inf' is not finite"),
        ("1 1:nan", "'1:nan' is not a finite number"),
        ("1 1:0,5", "'1:0,5' is not a finite number"),
        ("1 1:1e999", "'1:1e999' is too large"),
        ("1 qid:1 2:", "'2:' is not an index:value pair"),
        ("1 qid:# 2", "'qid:' is not an index:value pair"),
        ("1 -1:2", "'-1:2' is not an index:value pair"),
        ("1 2:1 1:1", "'1:1' is out of order"),
        ("1 2:1 2:3", "'2:3' is out of order or repeated"),
        ("1 100000001:1", "above 100,000,000"),
        ("1 " + "9" * 5000 + ":1", "above 100,000,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_refused_at_its_line(read, row, message):
    with pytest.raises(InputError, match=f"data.csv: line 4.*{message}"):
        read(f"1 1:1 2:1 3:1\n# comment\n-1\n{row}\n1 1:1\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"label": 1}, "--label"), ({"drop": [1]}, "--drop"), ({"precomputed": True}, "line 1.*0:N")],
)
def test_options_that_do_not_fit_the_file(read, options, message):
    with pytest.raises(InputError, match=message):
        read("1 1:1\n-1 2:1\n", **options)
