import time

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gatit
from gatit.cli import main
from gatit.knowledge.building.mentions import affirmed
from gatit.knowledge.building.pages import Page, html_to_text
from gatit.knowledge.building.rules import extract_offline
from gatit.knowledge.loading import load_graph
from tests.training import train_locally, write_records


def extracted(text):
    (spans,) = extract_offline([Page("x", "x", "x", text)])
    return [f"{relation[4]}:{text[start:end]}" for start, end, relation in affirmed(text, spans)]


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("Symptoms: stiff neck; red eyes\nCauses: fever", ["s:stiff neck", "s:red eyes"]),
        ("## Symptoms\n- **Pale stools**, often\n- No rash\n## Causes\n- Fever", ["s:Pale stools"]),
        ("Signs and symptoms\nIt brings joint pain[3] and myalgia, but no fever.", ["s:joint pain", "s:myalgia"]),
        ("Symptoms include loss of smell. It is treated with zanamivir.", ["s:loss of smell", "t:zanamivir"]),
        ("== Treatment ==\n=== Prevention ===\nGive lisinopril.\n== History ==\nOnce, lobotomy.", ["t:lisinopril"]),
        ("Treatment\nAntibiotics are not recommended. Avoid ibuprofen. Do not give codeine. Rest helps.", ["t:Rest"]),
        (
            "临床表现\n主要表现为发热、咳嗽等，无皮疹。\n治疗\n可给予阿莫西林或头孢呋辛。",
            ["s:发热", "s:咳嗽", "t:阿莫西林", "t:头孢呋辛"],
        ),
        (
            html_to_text("<nav>Symptoms: menu</nav><h2>Symptoms</h2><ul><li>\n<p>Dry&nbsp;<b>eyes</b></p></ul>"),
            ["s:Dry eyes"],
        ),
    ],
)
def test_offline_extraction(text, mentions):
    assert extracted(text) == mentions


@given(st.lists(st.sampled_from(["\nSymptoms: ", "\nTreatment\n", "\n- ", " pain ", " loss of ", ", "]) | st.text()))
def test_every_span_is_a_piece_of_its_page(pieces):
    text = "".join(pieces)
    (spans,) = extract_offline([Page("x", "x", "x", text)])
    assert all(0 <= start < end <= len(text) and text[start:end].strip() for start, end, _ in affirmed(text, spans))


@pytest.mark.parametrize("piece", ["pain, ", "a", " ", "(", "[", "a-", "可有", "\n- a"])
def test_time_is_linear_in_length(piece):
    started = time.process_time()
    assert "s:fever" in extracted(f"Symptoms\nIt is {piece * 20_000}\nIt causes fever.")
    assert time.process_time() - started < 3


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return str(folder)


@pytest.fixture
def pages(tmp_path):
    files = {
        "book/I50.9.md": "# Heart failure\nSymptoms: oedema; breathlessness\nTreatment: beta-blockers",
        "site/I50.9.html": "<h1>Heart failure</h1><p>Symptoms: Edema</p><p>Treatment: beta blocker</p>",
        "site/Empty_thing.txt": "Nothing is known.",
    }
    return write(tmp_path / "pages", files)


def build(pages, out, *options):
    main(["graph", "build", pages, "--out", str(out), *options])
    graph = load_graph(str(out))
    return graph, {(graph.ids[h], graph.relations[r], graph.ids[t]) for h, r, t in graph.triples}


def test_sources_are_joined_and_spellings_merged(pages, tmp_path, capsys):
    graph, triples = build(pages, tmp_path / "g")
    assert {tail for _, _, tail in triples} == {"symptom:oedema", "symptom:breathlessness", "treatment:beta blocker"}
    assert graph.find("heart failure") == graph.find("I509") is not None
    assert "got nothing (1): Empty_thing" in capsys.readouterr().out
    mentions = pq.read_table(tmp_path / "g/mentions.parquet").to_pylist()
    assert {(row["id"], row["relation"], row["entity"]) for row in mentions} == triples
    assert {row["source"] for row in mentions if row["entity"] == "symptom:oedema"} == {"book", "site"}
    text = (tmp_path / "pages/book/I50.9.md").read_text()
    assert all(text[row["start"] : row["end"]] == row["mention"] for row in mentions if row["source"] == "book")
    assert build(pages, tmp_path / "g")[1] == triples


def test_an_existing_graph_keeps_its_hierarchy_and_lends_its_entities(pages, tmp_path):
    base = write(tmp_path / "base", {"triples.csv": "head,relation,tail\ni509,is_a,I50\nI50,has_symptom,edema\n"})
    _, triples = build(pages, tmp_path / "g", "--graph", base)
    assert {("i509", "is_a", "I50"), ("i509", "has_symptom", "edema")} < triples
    with pytest.raises(SystemExit, match="already holds a graph"):
        build(pages, base)


def test_an_entities_table_is_a_vocabulary(pages, tmp_path):
    write(tmp_path, {"terms.csv": "id;name;aliases\nS1;Dyspnea;breathlessness\n"})
    graph, triples = build(pages, tmp_path / "g", "--vocabulary", str(tmp_path / "terms.csv"))
    assert ("I50.9", "has_symptom", "S1") in triples
    assert graph.names[graph.find("breathlessness")] == "Dyspnea"


def test_umls_concepts_must_have_a_fitting_semantic_type(pages, tmp_path):
    atoms = [("C1", "P", "Breathlessness"), ("C2", "S", "Breathlessness"), ("C2", "P", "Dyspnea")]
    files = {
        "MRCONSO.RRF": "".join(f"{cui}|ENG|{ts}|L|PF|S|Y|A||||X|PT|1|{name}|0|N||\n" for cui, ts, name in atoms),
        "MRSTY.RRF": "C1|T170|A|Intellectual Product|AT||\nC2|T184|A|Sign or Symptom|AT||\n",
    }
    graph, triples = build(pages, tmp_path / "g", "--vocabulary", write(tmp_path / "umls", files))
    assert ("I50.9", "has_symptom", "C2") in triples
    assert graph.names[graph.find("C2")] == "Dyspnea"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,text\n1,Symptoms: fever\n", [], "row 2: a page needs a 'name'"),
        ("name,text\nFlu,Nothing is known.\n", [], "No page gave"),
        ("name,text\n", [], "has no pages"),
        ("name,text\nFlu,x\n", ["--vocabulary", "nowhere"], "does not exist"),
        ("name,text\nFlu,x\n", ["--model", "m"], "go together"),
        ("name,text\nFlu,x\n", ["--endpoint", "nowhere", "--model", "m"], "must begin with http"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(tmp_path, table, options, message):
    write(tmp_path, {"pages.csv": table})
    with pytest.raises(SystemExit, match=message):
        build(str(tmp_path / "pages.csv"), tmp_path / "g", *options)
    assert not (tmp_path / "g").exists()


def test_a_built_graph_trains_a_model(tmp_path):
    signs = {"Flu": "fever; cough", "Gout": "joint pain; swelling"}
    pages = write(tmp_path / "pages", {f"{name}.txt": f"Symptoms: {text}" for name, text in signs.items()})
    build(pages, tmp_path / "g")
    settings = write_records(tmp_path / "data", [(f"Has {text}.", [name]) for name, text in signs.items()] * 8)
    settings = settings.updated({"graph": str(tmp_path / "g"), "training.epochs": 1})
    (result,) = gatit.load(str(train_locally(settings, tmp_path))).predict(["Has joint pain."])
    assert [finding["entity"] for finding in result["findings"]] == ["symptom:joint pain"]
    assert {diagnosis["label"] for diagnosis in result["diagnoses"]} == set(signs)
