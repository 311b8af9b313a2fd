import re
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatit.knowledge.cues import CUES
from gatit.knowledge.graph import Graph
from gatit.knowledge.linking import Linker
from gatit.knowledge.negation import STATUSES

NAMES = (
    "fever,cough,chest pain,pain,rash,influenza,sepsis,asthma,cold,chills,nausea,vomiting,headache,pneumonia,diabetes,"
    "wheezing,diarrhea,migraine without aura,loss of appetite,发热,咳嗽,腹痛,肺炎,呕吐,高血压,糖尿病,四肢无力,腹泻"
)


def graph_of(names, types=None, aliases=None):
    types, aliases = types or ["symptom"] * len(names), aliases or [[] for _ in names]
    return Graph([str(node) for node in range(len(names))], names, types, aliases, [], np.zeros((0, 3), np.int32))


LINKER = Linker(graph_of(NAMES.split(",")))
MARK = re.compile(r"\[(.+?)\]([-?<^]?)")
STATUS_OF_MARK = {"": "present", "-": "absent", "?": "uncertain", "<": "past", "^": "family"}

# A finding is in brackets, and then comes its status: - absent, ? uncertain, < past, ^ family.
SENTENCES = [
    "Denies [fever]-, [cough]- or [chest pain]-.",
    "No [cough]- but has a [fever].",
    "[Cough]-: no",
    "[rash]-:none",
    "Screen is negative for [influenza]-",
    "Cannot exclude [sepsis]?.",
    "不排除[肺炎]?",
    "Mother had [asthma]^.",
    "History of [asthma]<.",
    "Return if [fever]? develops.",
    "No improvement in the [cough].",
    "无[发热]-、[咳嗽]-，有[腹痛]",
    "无明显诱因出现[咳嗽]",
    "He was scolded at school.",
    "🤒 Ｈａｓ [ＦＥＶＥＲ] and İ ﬁ ß [coughs]",
    "Denies: [fever]-, [chills]-",
    "Denies:\n- [fever]-\n- [chills]-\n\n[Cough] at night",
    "He doesn’t have [fever]-, [chills]- or [nausea]-.",
    "No [fever]-. [Cough] for a week.",
    "No [fever]-\n[Cough] for a week",
    "No [fever]-, [cough] since Monday.",
    "No [fever]-, [cough]- or [rash]- since Monday.",
    "No [fever]-, reports [cough].",
    "No [fever]- and has a [cough].",
    "Not eating and [vomiting].",
    "Non-smoker with [cough].",
    "[Fever]-: no, [cough]: yes",
    "[Fever]-: no [Cough]: yes",
    "[Fever]- - denied\n[Cough] - present",
    "[Fever]-? No. [Cough] ? Yes.",
    "[Fever]- (-), [cough] (+)",
    "ROS: (-) [fever]-, (+) [cough]",
    "[Fever]-: none reported. [Cough]-: N. [Rash]: Y",
    "No [rash]-, [vomiting] x2",
    "My daughter has a [cough].",
    "既往体健，[咳嗽]3天",
    "Lungs: no [wheezes]-",
    "[Fever]-, [chills]- and [nausea]- were denied.",
    "Has a [cough], [fever]- denied.",
    "She has [pneumonia] and [sepsis]- was ruled out.",
    "[Influenza]- test negative.",
    "Gram-negative [sepsis]",
    "[Pain]--free since Monday",
    "[Sepsis]? cannot be ruled out.",
    "r/o [pneumonia]?",
    "Possible [pneumonia]?, no [fever]-.",
    "?[pneumonia]?",
    "[Pneumonia]? is suspected.",
    "No suspicion of [pneumonia]-.",
    "Return if no relief or if he has [fever]?, [rash]? or [vomiting]?.",
    "Not only [cough] but also [fever]",
    "No significant change in her [headache].",
    "[Fever] did not improve.",
    "No history of [asthma]-.",
    "No family history of [diabetes]-.",
    "A 3-day history of [cough].",
    "History of present illness: [cough]",
    "Man with a history of [asthma]< and [diabetes]< presents with [fever].",
    "PMH: [asthma]<, [diabetes]<\n[Cough] today",
    "Past medical history:\n- [asthma]<\n- [diabetes]<\nExam: [wheezing]",
    "Family history:\n[diabetes]^\n\n[Fever] today",
    "[Asthma]< as a child.",
    "[Diabetes]^ in her father.",
    "Mother reports [fever] and [vomiting].",
    "Mother denies [fever]-.",
    "Brought in by his mother with [fever].",
    "Father has a history of [diabetes]^.",
    "On questioning the patient denies having had any fits, [fever]-,\n[chills]-, or [nausea]-.",
    "[Migraine without aura] and [nausea]",
    "No [loss of appetite]-",
    "[Headaches], [diarrhoea], [vomited] twice, [chest-pain]",
    "否认[高血压]-、[糖尿病]-病史",
    "[高血压]<病史10年，[咳嗽]3天",
    "既往有[高血压]<，现[发热]",
    "母亲患[糖尿病]^。",
    "有[高血压]^家族史。",
    "母亲代诉患儿[发热]",
    "无[发热]-，[咳嗽]3天",
    "未出现[呕吐]-及[腹泻]-",
    "不[发热]-，不停[咳嗽]",
    "[四肢无力]伴[呕吐]",
    "[咳嗽]无好转伴[发热]",
    "[发热]-：无，[咳嗽]：有",
    "[肺炎]?待排",
    "[肺炎]?可能性大",
    "如出现[发热]?及时就诊",
    "没有明显原因[腹痛]",
]


@pytest.mark.parametrize("marked", SENTENCES)
def test_findings_and_their_statuses(marked):
    text = MARK.sub(r"\1", marked)
    found = [(text[start:end], STATUSES[status]) for _, start, end, status in LINKER.read(text).findings]
    assert found == [(name, STATUS_OF_MARK[mark]) for name, mark in MARK.findall(marked)]


def linked(names, text, **columns):
    return [names[finding.node] for finding in Linker(graph_of(names, **columns)).read(text).findings]


def test_words_that_no_graph_has_still_get_a_status():
    text = "Denies dysuria but has polyuria."
    statuses = Linker(Graph.empty()).read(text).statuses
    assert [STATUSES[statuses[text.index(word)]] for word in ("dysuria", "polyuria")] == ["absent", "present"]


def test_function_words_of_a_noisy_graph_are_no_findings():
    names = ["the", "with", "no", "a", "12", "ALL", "AIDS", "中", "左", "痒", "no fever", "fever"]
    assert linked(names, "The man with a hearing aid, all 12 days: no fever. 左手中指痒") == ["fever", "痒"]
    assert linked(names, "Known ALL and AIDS") == ["ALL", "AIDS"]


def test_a_symptom_and_a_diagnosis_of_one_name_both_link():
    names = ["Cough, unspecified", "coughs", "Essential (primary) hypertension", "Myocardial infarction"]
    columns = {"types": ["diagnosis", "symptom", "diagnosis", "diagnosis"], "aliases": [[], [], [], ["MI"]]}
    assert sorted(linked(names, "cough, essential hypertension, old MI, 3 mi", **columns)) == sorted(names)


def test_inflections_link_but_other_derivations_do_not():
    names = ["metastasis", "allergy", "Crohn's disease", "Ménière", "immunization", "HIV", "burn", "burning"]
    assert linked(names, "metastases, allergies, crohns disease, meniere, immune, hives, burning") == [
        *names[:4],
        "burning",
    ]


@given(st.text(), st.text())
def test_offsets_are_true_whatever_surrounds_a_finding(before, after):
    text = f"{before}. Fever. {after}"
    reading = LINKER.read(text)
    assert (0, len(before) + 2, len(before) + 7) in [finding[:3] for finding in reading.findings]
    assert len(reading.statuses) == len(text)


@given(st.lists(st.sampled_from([*NAMES.split(","), *map(" ".join, CUES.table), *",.:?\n-("]), max_size=30))
def test_any_run_of_cues_gives_findings_that_agree_with_the_statuses(words):
    reading = LINKER.read(" ".join(words))
    assert len(reading.statuses) == len(" ".join(words))
    assert all((reading.statuses[start:end] == status).all() for _, start, end, status in reading.findings)


@pytest.mark.parametrize("piece", ["no fever, ", "a", "- ", "fever: no ", "cough negative ", "无", "a'", "1."])
def test_time_is_linear_in_length(piece):
    started = time.process_time()
    findings = LINKER.read(piece * 30_000 + ". Rash").findings
    assert findings[-1].end == len(piece) * 30_000 + 6
    assert time.process_time() - started < 3
