import pytest

from enface.core.errors import InputError
from enface.core.tables import read_table

SAME = {
    "plain": 'clip,text,yaw\na,"café, one",1.5\nb,two,-2\n',
    "tabs": "clip\ttext\tyaw\na\tcafé, one\t1.5\nb\ttwo\t-2",
    "spreadsheet": "\ufeffMy study;;\r\n;;\r\n File ;TEXT;Yaw;\r\n\r\n"
    "a ; café, one;1,5;\r\nb;two;−2;\r\n;;;\r\n",
    "quoted": '"yaw", "text", "clip"\n"1.5", "café, one", "a"\n"-2", "two", "b"\n',
}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("très bien, it\u2019s", name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        *((text, "cp1252") for text in ("café", "très bien", "it\u2019s", "blå sø", "déjà “vu”")),
        ("niño pequeño", "cp1252"),
        ("Grüße aus Köln", "cp1252"),
        ("Det är en blå sjö i skogen", "cp1252"),
        ("I don\u2019t think that it\u2019s over yet", "cp1252"),
        ("Dzień dobry, był już późny wieczór", "cp1250"),
        ("Günaydın, bugün nasılsınız? Çok teşekkürler", "cp1254"),  # noqa: RUF001
        ("Labas rytas, ačiū už žinią", "cp1257"),
        ("très bien, le café est prêt", "mac-roman"),
        ("Добрый вечер, как дела", "cp1251"),
        ("你好今天天气很好", "gbk"),
    ],
)
def test_a_table_reads_the_same_in_any_encoding(text, encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(f"clip;text\r\na;{text}\r\n".encode(encoding))
    assert read_table(tmp_path / "a.csv", ["clip"])[0]["text"] == text


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "a.csv").write_bytes(SAME[form].encode())
    rows = read_table(tmp_path / "a.csv", [("clip", "file"), "text"])
    assert [(r["clip"], r["text"], r.number("yaw")) for r in rows] == [
        ("a", "café, one", 1.5),
        ("b", "two", -2),
    ]


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_one_required_column_is_enough_to_find_the_separator(separator, tmp_path):
    (tmp_path / "a.csv").write_text(f"clip{separator}text\na{separator}one\n")
    assert read_table(tmp_path / "a.csv", ["clip"])[0]["text"] == "one"


def test_quotation_marks_in_a_tab_separated_transcript_stay_text(tmp_path):
    (tmp_path / "a.tsv").write_text('clip\ttext\na\t"Well" he said\nb\t"never closed\nc\tthree\n')
    texts = [row["text"] for row in read_table(tmp_path / "a.tsv", ["clip"])]
    assert texts == ['"Well" he said', '"never closed', "three"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name,text\na,b\n", "no header row names the columns clip"),
        (b"clip,text\na,one, two\n", "line 2: more cells"),
        (b"clip,text,text\na,b,c\n", "two columns are named text"),
        (b'clip,text\na,"one\nb,two\n', "line 3"),
    ],
)
def test_an_ambiguous_table_names_the_cause(content, cause, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "a.csv", ["clip"])
