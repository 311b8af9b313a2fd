import pytest

from gatit.cli import main
from gatit.errors import GatitError
from gatit.knowledge.building.wikipedia import fetch_pages, read_diagnoses
from gatit.knowledge.graph import Graph
from gatit.knowledge.loading import load_graph

ARTICLE = "== Signs and symptoms ==\nIt causes fever.\n== Treatment ==\nIt is treated with amoxicillin."


def answer(**page):
    return {"query": {"pages": [page]}}


def fetch(server, *names):
    return [page.text for page in fetch_pages({name: name for name in names}, server.url, "me@example.org")]


def test_only_label_names_are_sent_and_the_graph_is_built(server, tmp_path, capsys):
    articles = {"Pneumonia": answer(extract=ARTICLE), "Cold": answer(extract=ARTICLE, pageprops={"disambiguation": ""})}
    server.reply = lambda request: articles.get(request.data["titles"], answer(missing=True))
    (tmp_path / "records.csv").write_text('text,labels\nZorblat coughs,"Pneumonia, unspecified organism;Cold"\n')
    options = [
        "--wikipedia",
        "--wikipedia-api",
        server.url,
        "--contact",
        "me@example.org",
        "--out",
        str(tmp_path / "g"),
    ]
    main(["graph", "build", str(tmp_path / "records.csv"), *options])
    assert load_graph(str(tmp_path / "g")).names == ["Pneumonia, unspecified organism", "Cold", "fever", "amoxicillin"]
    assert "got nothing (1): Cold" in capsys.readouterr().out
    for request in server.requests:
        assert "Zorblat" not in str(request.data) and request.data["maxlag"] == "5"
        assert request.headers["User-Agent"].startswith("gatit/") and "me@example.org" in request.headers["User-Agent"]


def test_lag_and_continuation_are_followed_and_articles_cached(server):
    lagged = (200, {"error": {"code": "maxlag"}}, {"Retry-After": "5"})
    replies = iter([lagged, answer() | {"continue": {"excontinue": "1", "continue": "||"}}, answer(extract=ARTICLE)])
    server.reply = lambda request: next(replies)
    assert fetch(server, "Flu") == fetch(server, "Flu") == [ARTICLE]
    assert (server.waits, len(server.requests), server.requests[-1].data["excontinue"]) == ([5], 3, "1")


def test_an_api_error_is_reported_and_an_impossible_title_is_not_asked(server):
    server.reply = lambda request: {"error": {"code": "readapidenied"}}
    assert fetch(server, "Flu|Gout") == [""]
    with pytest.raises(GatitError, match="readapidenied"):
        fetch(server, "Flu")


def test_a_table_that_may_name_patients_is_refused(tmp_path):
    (tmp_path / "people.csv").write_text("id,name,age\n1,Example,40\n")
    with pytest.raises(GatitError, match="only the columns"):
        read_diagnoses(str(tmp_path / "people.csv"), Graph.empty())
