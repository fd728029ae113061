"""A file's structure, and not its values, decides how it is read."""

import random

import pytest
from numpy.testing import assert_array_equal
from reading import read_table

import svmqp
from svmqp.core.errors import InputError

X, Y = [[1.5, 2], [0.25, 7], [3, 4]], [0, 1, 0]
ROWS = "1.5 2 0\n0.25 7 1\n3 4 0\n"


@pytest.fixture
def read(tmp_path):
    def read(content, recipe=None, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "data", recipe, **options)

    return read


@pytest.mark.parametrize(
    "row",
    [
        "{y} 1: {a} 2: {b}",
        "{y} 1 :{a} 2 :{b}",
        "{y} 1 : {a} 2 : {b}",
        "{y}\t1:\t{a}\t2:\t{b}",
        "{y} 1: {a}",
        "{y} qid: 3 1: {a} 2: {b}",
        "{y},1:{a},2:{b}",
        "{y}, 1:{a}, 2:{b}",
        "{y};1:{a};2:{b}",
        "{y},1:{a} 2:{b}",
        "{y} 1:{a},2:{b}",
        "{y} 1:{a} 2:{b},,",
        '"{y} 1:{a} 2:{b}"',
        "{y} 1={a} 2={b}",
        "{y} age:{a} size:{b}",
        "{y} | age:{a} size:{b}",
        "{y} 0:1:{a} 1:2:{b}",
    ],
)
def test_text_that_is_nearly_libsvm_is_refused_at_its_line(read, row):
    points = [("+1", 3, 0.5), ("-1", 4, 1.5), ("+1", 7, 2.5)]
    text = "".join(row.format(y=y, a=a, b=b) + "\n" for y, a, b in points)
    with pytest.raises(InputError, match="line 2"):
        read("# a comment\n" + text)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("1.5,12:30,13:45\n2.5,9:15,13:45\n", {"label": 1}),
        ("y,screen\n1.5,16:9\n2.5,4:3\n", {"label": 1}),
        ("1.5,16:9\n2.5,4:3\n", {"label": 1, "delimiter": ","}),
        ("2024-05-01 12:30,1.5\n2024-05-01 12:45,2.5\n", {}),
        ("Exported 10:30\nx,y\n7,1.5\n9,2.5\n", {}),
        ("Rows: 2\nx z y\n7 1 1.5\n9 4 2.5\n", {}),
    ],
)
def test_a_table_may_hold_colons(read, content, options):
    assert read(content, **options).y.tolist() == [1.5, 2.5]


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("names", ["17 2 93", "17 17.1 2", "Fiat Mazda 7"])
def test_a_header_one_cell_short_stands_above_row_names(read, separator, quote, names):
    rows = [f"'{name}' {row}" for name, row in zip(names.split(), ROWS.splitlines(), strict=True)]
    text = "\n".join(["'a' 'b' 'y'", *rows]).replace("'", quote).replace(" ", separator)
    table = read(text)
    assert (table.X.tolist(), table.y.tolist(), table.feature_names) == (X, Y, ("a", "b"))
    assert "row index" in table.notices[-1]
    assert_array_equal(read(text, table.recipe).X, X)


def test_measurements_are_not_row_names(read):
    with pytest.raises(InputError, match=r"line 1.*has 2 cells"):
        read("b y\n" + ROWS)


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("header", ["", "a b y\n"])
@pytest.mark.parametrize(
    "comments",
    [
        "# two words",
        "# run 7",
        "# 1 2 3",
        "# made by hand\n# in the spring of 2024",
        "# in the spring of 2024\n# made by hand",
        "#in the spring of 2024\n#made by hand",
        "# survey\n# by Ash, Birch, Cedar",
        '# a "quote\n\n## and; other| marks',
        "\n".join(["# one of many"] * 300),
    ],
    ids=lambda comments: comments[:20],
)
def test_comments_above_a_table_are_skipped_whatever_their_words(read, comments, header, separator):
    table = read(comments + "\n" + (header + ROWS).replace(" ", separator))
    assert (table.X.tolist(), table.y.tolist()) == (X, Y)
    assert table.feature_names == (("a", "b") if header else None)
    assert table.notices[0].startswith("skipped above the data: line 1")


def test_a_comment_as_wide_as_the_table_is_skipped_among_its_rows(read):
    table = read(ROWS.replace("\n3", "\n# checked twice\n3"))
    assert (table.X.tolist(), table.notices[0][:27]) == (X, "skipped as comments: line 3")


def test_the_last_of_several_comments_may_be_the_header(read):
    text = "# survey\n# a b y\n" + ROWS
    recipe = read(text, header=True).recipe
    assert recipe.feature_names == ("a", "b")
    assert read("# survey\n# a,b,y\n" + ROWS.replace(" ", ",")).feature_names == ("a", "b")
    assert read("# new\n# b a\n1 2\n", recipe).X.tolist() == [[2, 1]]
    assert read("# new points\n1 2\n", recipe).X.tolist() == [[1, 2]]


@pytest.mark.parametrize("header", ["a b y\n", ""])
@pytest.mark.parametrize("labels", ["0 1 0", "0.5 1.25 7"])
def test_a_file_that_may_lack_a_feature_and_not_the_label_gets_a_notice(read, header, labels):
    rows = [f"{a} {b} {y}\n" for (a, b), y in zip(X, labels.split(), strict=True)]
    recipe = read(header + "".join(rows)).recipe
    (notice,) = read("2 0\n7 1\n", recipe).notices
    assert "column 3" in notice
    assert "taken to be absent" in notice
    with pytest.raises(InputError, match="1 column where training had 3"):
        read("2 0\n7 1\n", recipe, label=2)
    assert read("".join(rows), recipe).notices == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_the_only_accent_may_be_far_down_the_file(read, encoding):
    table = read(("x,y\n" + "1,tea\n2,water\n" * 20_000 + "3,café\n").encode(encoding))
    assert table.y[-1] == "café"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "возраст здоров болен"),
        ("cp1253", "ηλικία υγιής ασθενής"),
        ("cp1255", "גיל בריא חולה"),
        ("cp1256", "العمر سليم مريض"),
        ("cp949", "나이 건강 질병"),
        ("gbk", "年龄 健康 生病"),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_another_code_page_keeps_its_numbers_and_needs_naming(read, encoding, words):
    name, first, second = words.split()
    content = (f"{name},y\n" + f"1,{first}\n2,{second}\n" * 15).encode(encoding)
    table = read(content)
    assert table.X.ravel().tolist() == [1, 2] * 15
    assert "read as cp1252; --encoding" in table.notices[0]
    table = read(content, encoding=encoding)
    assert (table.feature_names, table.y[:2].tolist()) == ((name,), [first, second])


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1250", "šťastný"), ("cp850", "grün"), ("mac_roman", "français")]
)
def test_bytes_that_cp1252_lacks_do_not_stop_the_numbers_being_read(read, encoding, word):
    table = read(f"{word},b,y\n1.5,2,0\n0.25,7,1\n3,4,0\n".encode(encoding))
    assert (table.X.tolist(), table.y.tolist()) == (X, Y)
    assert "--encoding" in table.notices[0]


LANGUAGES = {
    "French": "âge durée été élevé Noël français hôpital coût décédé",
    "German": "Größe Höhe Länge grün weiß süß Österreich Übung männlich",
    "Spanish": "año tamaño región niño sí índice categoría ¿qué? Ávila",
    "Portuguese": "ação não região preço maçã saúde três avô órgão",
    "Nordic": "ålder høyde blå röd Ærø kön Þór fjörður pää",
}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("words", LANGUAGES.values(), ids=LANGUAGES)
def test_western_names_and_labels_keep_every_letter(read, words, encoding):
    rng = random.Random(0)
    for rows in (2, 4, 6, 20, 60) * 2:
        feature, label, *classes = rng.sample(words.split(), 4)
        labels = classes * (rows // 2)
        lines = [f"{feature};{label}", *(f"{rng.random():.2f};{name}" for name in labels)]
        table = read("\r\n".join(lines).encode(encoding))
        assert (table.feature_names, table.y.tolist()) == ((feature,), labels)


WESTERN = "Müller café España Größe São Åse Søren œuf Öl Þór ação l’eau “ok” µg °C m² £ € è"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-32"])
def test_small_western_tables_keep_every_letter(read, encoding):
    rng = random.Random(0)
    for word in WESTERN.split() * 3:
        labels = [word, *rng.choices([word, "tea", "water"], k=rng.choice([1, 3, 20]))]
        rows = [f"{rng.random():.2f},{label}" for label in labels]
        text = "\n".join(["x,y", *rows]) + rng.choice(["", "\n"])
        assert read(text.encode(encoding)).y.tolist() == labels


def test_spellings_are_kept_although_pandas_could_convert_them(read):
    table = read("ok,y\nTRUE,+1\nFALSE,-1.0\n")
    assert table.feature_names == ("ok=FALSE", "ok=TRUE")
    assert table.recipe.labels.classes == ("-1.0", "+1")


def test_a_message_in_python_names_the_argument(tmp_path):
    (path := tmp_path / "data").write_text(ROWS + "? 1 0\n")
    with pytest.raises(InputError, match="use `missing='drop'` or `missing='mean'`"):
        svmqp.load(path)


def test_a_file_with_an_index_and_no_header_matches_itself(read):
    text = "".join(f"{i} {i % 2 * 4} {i % 3 % 2}\n" for i in range(30))
    training = read(text)
    assert_array_equal(read(text, training.recipe).X, training.X)


def test_a_last_column_that_is_empty_at_the_top_is_still_a_column(read):
    table = read("1.5,2,\n" * 1000 + "3,4,0\n5,6,1\n" * 500, missing="drop")
    assert (table.X.shape, table.y[:2].tolist()) == ((1000, 2), [0, 1])


def test_a_class_that_first_occurs_far_down_keeps_its_spelling(read):
    assert read("5,-1\n" * 1000 + "7,+1\n" * 1000).recipe.labels.classes == ("-1", "+1")


def test_a_column_of_words_may_be_missing_for_longer_than_pandas_reads_at_once(read):
    table = read("1,a,0\n2,b,1\n" + "3,?,0\n" * 600_000, missing="drop")
    assert table.X.tolist() == [[1, 1, 0], [2, 0, 1]]
