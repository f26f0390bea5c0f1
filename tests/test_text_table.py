from xml.etree import ElementTree

from skseq._io.text_table import Table

AWKWARD = ["<b>", "$", "PRP$", "|", "_", "%", "a&b", "\\", "[x]", "*", "--"]
TABLE = Table(["<tag>", "n"], [[tag, "1"] for tag in AWKWARD])


def test_text_aligns_wide_and_combining_characters():
    table = Table(["word", "n"], [["猫が", "1"], ["e\u0301", "20"], ["gatos", "-3.5"]])
    assert table.to_text().split("\n") == [
        "word      n",
        "猫が      1",
        "e\u0301        20",
        "gatos  -3.5",
    ]


def test_control_characters_and_bare_spaces_are_shown():
    table = Table(["word"], [["a\nb"], ["\x1b[0m"], [" "], ["\u2028"], ["می\u200cروم"]])
    lines = table.to_text().split("\n")
    assert lines[1:] == ["a\\nb", "\\x1b[0m", "' '", "\\u2028", "می\u200cروم"]


def test_html_parses_back_to_the_cells():
    rows = ElementTree.fromstring(TABLE.to_html()).iter("tr")
    assert [row[0].text for row in rows] == ["<tag>", *AWKWARD]


def test_markdown_escapes_markup():
    cells = [line[2:].split(" | ")[0].strip() for line in TABLE.to_markdown().split("\n")[2:]]
    assert " ".join(cells) == r"&lt;b&gt; \$ PRP\$ \| \_ % a&amp;b \\ \[x\] \* --"


def test_latex_escapes_markup():
    cells = [line.split(" & ")[0].strip() for line in TABLE.to_latex().split("\n")[4:-2]]
    assert " ".join(cells) == (
        r"\textless{}b\textgreater{} \$ PRP\$ \textbar{} \_ \% a\&b \textbackslash{} "
        r"{[}x{]} {*} -{}-"
    )


def test_a_table_without_rows_is_its_header():
    assert Table(["a", "b"], []).to_text() == "a  b"
