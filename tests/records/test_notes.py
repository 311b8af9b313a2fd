import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatit.records.notes import prepare_note
from gatit.records.record import Record
from gatit.settings.notes import NoteSettings


def note_of(text="Cough.", measurements=(), settings=None, **fields):
    return prepare_note(Record("1", text, **fields), settings or NoteSettings(), measurements)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Cough.\nDiagnosis: pneumonia\nPlan: rest", "Cough. Plan: rest"),
        ("Cough. Discharge Diagnosis: pneumonia. Asthma. Plan: rest", "Cough. Plan: rest"),
        ("咳嗽3天。诊断：肺炎。建议：休息", "咳嗽3天。 建议：休息"),
        ("咳嗽3天初步诊断：1.肺炎 2.哮喘 治疗：休息", "咳嗽3天 治疗：休息"),
        ("【现病史】咳嗽【诊断】肺炎【建议】休息", "【现病史】咳嗽 【建议】休息"),
        ("cough for days FINAL DIAGNOSIS: pneumonia", "cough for days"),
        ("Cough\r\nDIAGNOSES\r\n1. Pneumonia\r\n\r\n2. Asthma\r\n\r\nFeels better.", "Cough Feels better."),
        ("Cough\n## Diagnosis\npneumonia\n## Diet\nsoup", "Cough ## Diet soup"),
        ("Cough\n**Diagnosis:** pneumonia\n**Plan:** rest", "Cough **Plan:** rest"),
        ("Cough\nDx - pneumonia", "Cough"),
        ("Diagnosis:\n\nPrimary:\npneumonia\n\nSecondary:\nasthma\n\nDiet:\nsoup", "Diet: soup"),
        ("Cough\nAssessment and Plan:\nPneumonia: improving\nAsthma: stable", "Cough"),
        ("Cough\nDiagnosis in ED: pneumonia\nArrival: walked", "Cough Arrival: walked"),
        ("Cough\ndischarge_diagnosis: pneumonia", "Cough"),
        ("Cough\nImpression: pneumonia - right lobe", "Cough"),
        ("Cough\nDiagnosis:\nPlan: rest", "Cough Plan: rest"),
        ("Past diagnoses: asthma", None),
        ("Pain assessment: mild. Diagnostic tests: none", None),
        ("She doubts the diagnosis of asthma at 10:30.", None),
    ],
)
def test_sections_that_state_the_diagnosis_are_left_out(text, kept):
    note = note_of(text)
    assert " ".join(note.text.split()) == (kept or text)
    assert len(note.text) == len(text)
    assert note_of(text, settings=NoteSettings(task="coding")).text == text


def test_other_sections_are_left_out_by_name_with_their_numbers():
    text = "Cough\nBrief Hospital Course:\nHR 80\n\nWent home.\nPlan: rest"
    note = note_of(text, ["pulse"], NoteSettings(leave_out=["hospital course"]))
    assert (note.text.split(), note.numbers) == (["Cough", "Plan:", "rest"], {})


def test_a_note_with_nothing_left_says_so():
    assert "left out" in note_of("Diagnosis: flu").warnings[0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("CC: chest pain\nHPI: two days", "chest pain"),
        ("主诉：咳嗽3天", "咳嗽3天"),
        ("主诉:咳嗽、发热3天。现病史:无", "咳嗽、发热3天"),
        ("CHIEF COMPLAINT:\n  abd. pain\n\nShe is well.", "abd. pain"),
        ("45M. Reason for visit: rash HPI: a week", "rash"),
        ("🤒 ＣＣ：fever of 38.5. Seen today.", "fever of 38.5"),
        ("Chief complaint:\nHPI: two days", ""),
        ("Gave 10 cc: no effect", ""),
        ("Cough.\ncc: Dr. Example", ""),
    ],
)
def test_the_chief_complaint_comes_from_the_text(text, complaint):
    note = note_of(text)
    assert note.chief_complaint == complaint
    assert text[slice(*note.chief_span or (0, 0))] == complaint


def test_a_given_chief_complaint_wins():
    note = note_of("CC: chest pain", chief_complaint="fall")
    assert (note.chief_complaint, note.chief_span) == ("fall", None)


def test_numbers_take_the_models_names_and_units_and_fields_win_over_text():
    note = note_of("T 38.5, HR 110, 2 years old", ["temperature_f", "HR", "age_months"], numbers={"pulse": 70})
    assert (note.numbers, note.warnings) == ({"temperature_f": 101.3, "HR": 70, "age_months": 24}, [])
    assert note_of(measurements=["temp", "spo2"], numbers={"temp": 101.3, "spo2": 0.95}).numbers == {
        "temp": 38.5,
        "spo2": 95,
    }


def test_unknown_and_implausible_numbers_are_named():
    note = note_of(measurements=["pulse", "crp"], numbers={"puls": 70, "pulse": 9999, "CRP": 5})
    assert note.numbers == {"crp": 5}
    assert "'puls'" in note.warnings[0] and "did you mean 'pulse'" in note.warnings[0]
    assert "'pulse' is outside" in note.warnings[1]


@given(st.lists(st.sampled_from(["Diagnosis", "诊断", "CC", "Plan", ":", "：", "\n", " - ", "【", "】"]) | st.text()))
def test_no_character_moves(pieces):
    text = "".join(pieces)
    note = note_of(text, ["pulse"])
    assert all(kept in (written, " ") for kept, written in zip(note.text, text, strict=True))
    assert note.chief_complaint == note.text[slice(*note.chief_span or (0, 0))]


@pytest.mark.parametrize("piece", ["Diagnosis:\n", "Dx: a\nPrimary: b\n", ":", "\n", " ", "1", "HR 1 ", "CC:"])
def test_time_is_linear_in_length(piece):
    started = time.process_time()
    assert len(note_of(f"Dx:{piece * 20_000}", ["pulse"]).text) == len(piece) * 20_000 + 3
    assert time.process_time() - started < 3
