import json
import threading
import time

import pytest

from gatit.cli import main
from gatit.errors import GatitError
from gatit.knowledge.building.assembly import build_graph
from gatit.knowledge.building.endpoint import EndpointExtractor
from gatit.knowledge.building.pages import Page
from gatit.knowledge.graph import Graph

PAGE = Page("J11", "Influenza", "book", "🤒 It causes Fever and backache but no rash. It is treated with rest.")


def completion(*symptoms, finish="stop", content=None):
    relations = [{"span": span, "reason": "", "relation": "has_symptom"} for span in symptoms]
    content = content or json.dumps({"tokens": [], "spans": list(symptoms), "relations": relations})
    return {"choices": [{"finish_reason": finish, "message": {"content": content}}]}


def passage(request):
    return json.loads(request.data["messages"][-1]["content"])["passage"]


def mentions(server, pages=(PAGE,), **options):
    extractor = EndpointExtractor(f"{server.url}/v1/", "small", **options)
    return [mention.mention for mention in build_graph(pages, extractor, Graph.empty()).mentions]


def test_only_spans_that_the_page_affirms_make_edges(server, monkeypatch):
    monkeypatch.setenv("GATIT_ENDPOINT_KEY", "made-up")
    server.reply = lambda request: completion("fever", "rash", "no rash", "ache", "cough", "", "(")
    assert mentions(server) == ["Fever"]
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", "Bearer made-up")
    schema = request.data["response_format"]["json_schema"]["schema"]
    assert list(schema["properties"]) == ["tokens", "spans", "relations"]


def test_another_services_key_is_not_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.delenv("GATIT_ENDPOINT_KEY", raising=False)
    server.reply = lambda request: completion("fever")
    mentions(server)
    assert "Authorization" not in server.requests[0].headers


def test_busy_and_malformed_replies_are_asked_again(server):
    failures = [(429, "", {"Retry-After": "7"}), (503, "", {}), "<html>", {"choices": []}, completion(content="{oops")]
    replies = iter([*failures, completion("fever")])
    server.reply = lambda request: next(replies)
    assert mentions(server) == ["Fever"]
    assert server.waits == [7, 2, 4, 8]


def test_a_slow_reply_is_asked_again(server):
    server.reply = lambda request: time.sleep(1.5) or "" if len(server.requests) == 1 else completion("fever")
    assert mentions(server, timeout=0.5) == ["Fever"]
    assert len(server.requests) >= 2


def test_a_cut_off_passage_is_read_in_parts(server):
    page = PAGE._replace(text="It causes fever. " + "More words follow here. " * 20 + "It also causes cough.")
    server.reply = lambda request: completion("fever", "cough", finish="length" if len(passage(request)) > 400 else "")
    assert mentions(server, [page]) == ["fever", "cough"]


def test_a_wrong_key_stops_at_once(server):
    server.reply = lambda request: (401, "", {})
    with pytest.raises(GatitError, match="check the key"):
        mentions(server)
    assert len(server.requests) == 1


def test_a_model_that_never_answers_in_form_is_named(server):
    server.reply = lambda request: completion(content="Sure!")
    with pytest.raises(GatitError, match="model 'small'"):
        mentions(server)


def test_an_interrupted_build_resumes(server):
    pages = [PAGE, PAGE._replace(id="J45", text="It causes cough.")]
    server.reply = lambda request: (500, "", {}) if "cough" in passage(request) else completion("fever")
    with pytest.raises(GatitError, match="resume"):
        mentions(server, pages)
    server.requests.clear()
    server.reply = lambda request: completion("cough")
    assert mentions(server, pages) == ["Fever", "cough"]
    assert len(server.requests) == 1


def test_requests_run_together(server):
    together = threading.Barrier(3, timeout=10)
    server.reply = lambda request: (together.wait(), completion("fever"))[1]
    assert mentions(server, [PAGE._replace(id=name, name=name) for name in "abc"], concurrency=3) == ["Fever"] * 3


def test_the_command_names_unread_pages_and_never_sends_records(server, tmp_path, capsys):
    server.reply = lambda request: completion("fever", finish="length" if "cough" in passage(request) else "stop")
    table = tmp_path / "table.csv"
    command = ["graph", "build", str(table), "--out", str(tmp_path / "g"), "--endpoint", server.url, "--model", "m"]
    table.write_text("id,name,text,labels\n1,Example,Has a fever.,J11\n")
    with pytest.raises(SystemExit, match="patient records"):
        main(command)
    assert not server.requests
    table.write_text("name,text\nFlu,It causes fever.\nAsthma,It causes cough.\n")
    main(command)
    assert "no usable reply (1) are in the pages: Asthma" in capsys.readouterr().out
