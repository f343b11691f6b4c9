import csv
import io
import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpguard.base.errors import InputError
from fpguard.corpus import cells
from fpguard.corpus import rows as loading
from fpguard.corpus.batches import read_batches
from fpguard.corpus.reading import (
    Columns,
    attach_documents,
    read_documents,
    read_rewrites,
    read_texts,
    stream_texts,
)
from fpguard.corpus.records import Document, Rewrite, Text
from fpguard.corpus.writing import write_rewrites, write_texts

HEADER = ["doc_id", "author", "text"]
ROWS = [
    [1, "ann", "The café’s owner said “no” — twice; then left, quietly."],
    [1, "bob", '"I left," she said.\nIt cost £5…'],
    [2, "ann", " A leading space\tand a tab."],
]
TEXTS = [Text(str(doc_id), author, text) for doc_id, author, text in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def lines(objects=OBJECTS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in objects)


@pytest.fixture
def file(tmp_path):
    def make(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode(encoding))
        return path

    return make


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(file, encoding, newline):
    forms = {
        "a.csv": table(),
        "a.tsv": table(delimiter="\t"),
        "a.jsonl": lines(),
        "a.json": json.dumps(OBJECTS),
    }
    for name, content in forms.items():
        assert read_texts(file(name, content.replace("\n", newline), encoding)) == TEXTS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("semicolons.csv", "sep=;\n" + table(delimiter=";")),
        ("tabs.csv", table(delimiter="\t")),
        ("excel.txt", table(delimiter="\t")),
        ("header.csv", table([[" Doc ID", "MODEL ", " Summary"], *ROWS])),
        ("title.csv", table([["Summary"], ["Exported, today", "", ""], [], HEADER, *ROWS])),
        ("gaps.csv", table([HEADER, ROWS[0], [], ["", " ", ""], *ROWS[1:], ["", "", ""]])),
        ("joined.csv", table([HEADER, ROWS[0], HEADER, *ROWS[1:]])),
        ("joined-bom.csv", table([HEADER, ROWS[0]]) + '\ufeff"doc_id",author,text\n' + table(ROWS[1:])),
        ("nulls.csv", table([[*HEADER, "domain", "document"], *([*row, "NA", "NULL"] for row in ROWS)])),
        ("floats.csv", table([HEADER, *([float(row[0]), *row[1:]] for row in ROWS)])),
        ("case.csv", table([HEADER, *ROWS[:2], [2, " ANN", ROWS[2][2]]])),
        ("index.csv", table([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))])),
        ("extra.jsonl", lines([{**row, "summary": "x", "label": "y", "id": 9} for row in OBJECTS])),
        ("crlf.jsonl", lines([{**row, "text": row["text"].replace("\n", "\r\n")} for row in OBJECTS])),
        ("joined.jsonl", lines(OBJECTS[:1]) + "\n\ufeff" + lines(OBJECTS[1:])),
        ("array.jsonl", json.dumps(OBJECTS, indent=1)),
        ("lines.json", lines()),
        ("wrapped.json", json.dumps({"version": 1, "data": OBJECTS})),
        ("pandas.json", json.dumps({key: dict(enumerate(row[key] for row in OBJECTS)) for key in HEADER})),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_untidy_files_read_like_clean_ones(file, name, content):
    assert read_texts(file(name, content)) == TEXTS


def test_spaces_after_commas_are_not_text(file):
    path = file("a.csv", 'doc_id, author, text\n1, ann, "Yes, so."\n2, bob, No.\n')
    assert [text.text for text in read_texts(path)] == ["Yes, so.", "No."]


def test_workbook_with_notes_a_title_merged_ids_and_carriage_returns(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Data")
    for row in [["Our texts"], [], HEADER, *([*row[:2], row[2].replace("\n", "_x000D_\n")] for row in ROWS)]:
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    book.save(tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx") == TEXTS
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_texts(tmp_path / "a.xlsx")


def test_parquet(tmp_path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(OBJECTS), tmp_path / "a.parquet")
    assert read_texts(tmp_path / "a.parquet") == TEXTS


def test_folder_of_text_files(file, tmp_path):
    for text, encoding in zip(TEXTS, ["cp1252", "utf-16", "utf-8"], strict=True):
        file(f"{text.author}/{text.doc_id}.txt", (text.text + "\n").replace("\n", "\r\n"), encoding)
    file("ann/._1.txt", "\0\5")
    file("ann/10.TXT", "")
    assert read_texts(tmp_path) == [TEXTS[0], TEXTS[2], Text("10", "ann", ""), TEXTS[1]]
    assert list(stream_texts(tmp_path / "bob")) == list(stream_texts(tmp_path / "bob/1.txt")) == [ROWS[1][2]]
    with pytest.raises(InputError, match="subfolder"):
        read_texts(tmp_path / "bob")
    with pytest.raises(InputError, match="no columns"):
        read_texts(tmp_path, Columns(text="body"))


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1, max_size=4))
def test_any_text_survives_exactly(tmp_path_factory, strings):
    texts = [Text(str(n), "ann", string) for n, string in enumerate(strings)]
    folder = tmp_path_factory.mktemp("any")
    write_texts(folder / "a.jsonl", texts)
    (folder / "a.csv").write_bytes(table([HEADER, *([t.doc_id, t.author, t.text] for t in texts)]).encode())
    assert read_texts(folder / "a.jsonl") == read_texts(folder / "a.csv") == texts


@pytest.mark.parametrize(
    "text",
    [
        "one\u2028two\x85three\x0c",
        "Itâ€™s quoted mojibake",
        "a\u200bb\u200bc\u0430\u0435",
        "x" * 200_000,
        "½¾ ± ©",
    ],
    ids=["separators", "mojibake", "invisible", "huge", "symbols"],
)
def test_odd_texts_are_kept(file, text):
    assert list(stream_texts(file("a.jsonl", lines([{"text": text}])))) == [text]
    assert list(stream_texts(file("a.csv", table([HEADER, [1, "ann", text]])))) == [text]


def test_half_a_surrogate_pair_becomes_a_replacement_character(file):
    assert list(stream_texts(file("a.jsonl", '{"text": "cut \\ud83d"}'))) == ["cut \ufffd"]


def test_streaming_keeps_empty_texts_and_reads_no_further_than_asked(file):
    assert list(stream_texts(file("a.csv", 'text\nYes, and; more\n""\n"b\nc"\n'))) == [
        "Yes, and; more",
        "",
        "b\nc",
    ]
    assert list(stream_texts(file("a.jsonl", '{"id": 1}\n{"text": null}\n{"text": 7}'))) == ["", "", "7"]
    assert list(stream_texts(file("a.csv", 'text,\n"Yes, so",\nNo,\n'))) == ["Yes, so", "No"]
    with pytest.raises(InputError, match="has no rows"):
        list(stream_texts(file("a.csv", "text\n")))
    stream = stream_texts(file("b.jsonl", lines(OBJECTS * 20) + "broken"))
    assert next(stream) == ROWS[0][2]
    with pytest.raises(InputError, match="line 61"):
        list(stream)


def test_ambiguous_columns_are_refused_until_named(file):
    path = file("a.csv", "text,summary,label,model\nlong,short,1.0,m\n")
    with pytest.raises(InputError, match=r"`text` and `summary`.*--text-column"):
        read_texts(path)
    with pytest.raises(InputError, match=r"`label` and `model`.*--author-column"):
        read_texts(path, Columns(text="Summary"))
    [text] = read_texts(path, Columns(document="text", author="label"))
    assert (text.author, text.text, text.document) == ("1", "short", "long")
    with pytest.raises(InputError, match="no `topic` column"):
        read_texts(path, Columns(text="text", author="model", domain="topic"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "has no rows"),
        ("a.json", "", "has no rows"),
        ("a.csv", "who;words\na;b\n", "no `text` column .it has `who`, `words`"),
        ("a.csv", "author,text\nann,Yes, no\n", "row 2 has more cells"),
        ("a.csv", 'author,text\nann,"Open\nbob,Next\n', "line 2 has a quotation mark"),
        ("a.csv", "author,text\nann,a\n,b\n", "row 3 has no author"),
        ("a.csv", "doc_id,author,text\n1,ann,a\n,bob,b\n", "row 3 has no doc_id"),
        ("a.jsonl", '{"author": "ann", "text": ["a"]}', "line 1: the text is a list"),
        ("a.json", '["a"]', "item 1 is not an object"),
        ("a.json", "[" * 9999, "not valid JSON"),
        ("a.xlsx", "text", "not a readable workbook"),
        ("a.parquet", "text", "not a readable Parquet"),
        ("a.docx", "text", "Cannot tell the format"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_texts(file(name, content))


@pytest.mark.parametrize(
    ("module", "limit"), [(cells, "MAX_TEXT_CHARACTERS"), (cells, "MAX_LABELS"), (loading, "MAX_ROWS")]
)
def test_limits(file, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, {"MAX_TEXT_CHARACTERS": 20}.get(limit, 1))
    with pytest.raises(InputError, match="the limit"):
        read_texts(file("a.csv", table()))


def test_made_up_ids_depend_on_content_alone(file):
    first = read_texts(file("a.csv", "author,text\nann,One.\nann,Two.\n"))
    other = read_texts(file("b.jsonl", lines([{"label": "ann", "text": t} for t in ("Three.", "One.")])))
    assert other[1] == first[0]
    assert len({text.doc_id for text in first + other}) == 3


def test_ids_that_coincide_across_domains_are_different_documents(file):
    def ids(*contents):
        paths = [file(f"{n}.csv", "doc_id,author,domain,text\n" + rows) for n, rows in enumerate(contents)]
        return [text.doc_id for text in read_texts(paths)]

    assert ids("1,ann,news,a\n2,ann,news,b\n", "1,bob,wiki,c\n") == ["news/1", "2", "wiki/1"]
    assert ids("1,ann,news,a\n1,ann,wiki,b\n") == ["news/1", "wiki/1"]
    assert ids("1,ann,news,a\n", "1,bob,news,b\n") == ids("1,ann,news,a\n1,bob,nesw,b\n") == ["1", "1"]


def test_rewrites_round_trip_and_blanks_have_meaning(file, tmp_path):
    rewrites = [
        Rewrite("1", "ann", "bob", "edits", "New.", "Old.", None, {"operators": ["a"], "round": 2}),
        Rewrite("2", "ann", None, "dipper", None, failure="cut off"),
    ]
    write_rewrites(tmp_path / "a.jsonl", rewrites)
    assert read_rewrites(tmp_path / "a.jsonl") == rewrites
    flat = [{**asdict(rewrite), "details": json.dumps(rewrite.details)} for rewrite in rewrites]
    assert read_rewrites(file("a.csv", table([flat[0], *(row.values() for row in flat)]))) == rewrites
    [outside] = read_rewrites(file("b.csv", "doc_id,source,target,text\n3.0,ann,NULL, \n"))
    assert outside == Rewrite("3", "ann", None, "outside", None)
    with pytest.raises(InputError, match=r"ends in \.jsonl"):
        write_rewrites(tmp_path / "a.csv", rewrites)


def test_a_rewrite_without_an_id_finds_its_text_by_the_original(file):
    [text] = read_texts(file("a.csv", "author,text\nann,Old.\n"))
    assert read_rewrites(file("b.csv", "source,original,text\nann,Old.,New.\n"))[0].doc_id == text.doc_id


def test_documents(file):
    documents = read_documents(file("a.csv", "id,text,group\n1,First.,0\n1,First.,0\n7,Other.,\n"))
    assert documents == [Document("1", "First.", "0"), Document("7", "Other.")]
    assert attach_documents(TEXTS, documents) == [
        *(replace(t, document="First.") for t in TEXTS[:2]),
        TEXTS[2],
    ]
    with pytest.raises(InputError, match="No document has the id"):
        attach_documents(TEXTS, documents[1:])
    with pytest.raises(InputError, match="row 3: the id 1 already"):
        read_documents(file("b.csv", "id,text\n1,First.\n1,Second.\n"))


@pytest.mark.parametrize("nothing", [False, 0, "False", "none", "NaN"])
def test_a_failure_column_may_say_that_nothing_failed(file, nothing):
    row = {"doc_id": 1, "source": "ann", "text": "New.", "failure": nothing}
    assert read_rewrites(file("a.jsonl", lines([row]))) == [Rewrite("1", "ann", None, "outside", "New.")]


def test_originals_are_not_taken_for_rewrites(file):
    with pytest.raises(InputError, match="both `text` and `rewrite`"):
        read_rewrites(file("a.csv", "doc_id,source,attack,text,rewrite\n1,ann,mine,Old.,New.\n"))


def test_one_stray_byte_does_not_turn_utf_8_into_windows_1252(file):
    path = file("a.csv", "text\n" + "It’s here.\n" * 3)
    path.write_bytes(path.read_bytes() + "A café.\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"UTF-8 with some bytes that are not.*A caf"):
        list(stream_texts(path))
    quoted = "It’s Â£5, or “five pounds”."  # the pair Â£ happens to be valid UTF-8
    assert list(stream_texts(file("b.jsonl", lines([{"text": quoted}]), "cp1252"))) == [quoted]


@pytest.mark.parametrize("null", ["NA", "NULL", "nan", "#N/A", "<NA>", "\\N"])
def test_a_spelled_null_is_no_id_group_or_author(file, null):
    def texts(doc_id="1", author="ann"):
        return read_texts(file("a.csv", table([HEADER, [doc_id, author, "Yes."], [doc_id, "bob", "No."]])))

    assert texts(doc_id=null) == texts(doc_id="")
    with pytest.raises(InputError, match="row 2 has no author"):
        texts(author=null)
    documents = read_documents(file("d.csv", f"id,group,document\n1,{null},One.\n2,{null},Two.\n"))
    assert [document.group for document in documents] == [None, None]


def test_attacks_and_batches_that_differ_only_in_case_are_one(file):
    path = file(
        "a.csv", "doc_id,source,attack,text\n1,ann,Mine,A.\n2,ann,mine,B.\n3,ann,mine,C.\n4,ann,NA,D.\n"
    )
    assert [rewrite.attack for rewrite in read_rewrites(path)] == ["mine"] * 3 + ["outside"]
    assert read_batches(path, "attack")[1] == {"mine": [0, 1, 2], "NA": [3]}


def test_a_row_without_keys_keeps_its_place_among_predictions(file):
    path = file("a.jsonl", '{}\n{"text": "A."}\n{}\n{"text": "B."}')
    assert list(stream_texts(path)) == ["", "A.", "", "B."]
    with pytest.raises(InputError, match="no `text` column"):
        list(stream_texts(file("a.jsonl", "{}")))


def test_texts_that_get_no_document_are_counted(caplog):
    attach_documents(TEXTS, [Document("1", "One.")])
    assert caplog.messages == ["No document was given for 1 of the texts' ids, such as 2."]


@pytest.mark.parametrize(
    ("header", "row"),
    [(",text,kind", "{n},Text {n}.,summary"), ("text,task,by,about", "Text {n}.,summary,llm,article")],
)
def test_values_that_look_like_column_names_make_no_header(file, header, row):
    path = file("a.csv", "\n".join(["Summary", header, *(row.format(n=n) for n in range(3))]))
    assert list(stream_texts(path)) == ["Text 0.", "Text 1.", "Text 2."]


@pytest.mark.parametrize("title", ["Summary,,4 May", ",Summary,", "Summary,,,4 May"])
def test_a_title_that_spans_the_table_is_no_header(file, title):
    assert list(stream_texts(file("a.csv", f"{title}\nno,text,notes\n1,One.,a\n2,Two.,b"))) == [
        "One.",
        "Two.",
    ]
