import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from gatit.records.measurements import known_measurement, parse_number
from gatit.records.numbers import numbers_in_cell, numbers_in_text, stated_numbers
from gatit.settings.notes import NoteSettings

PRESSURE = {"systolic_bp": 150, "diastolic_bp": 95}
FOUR = PRESSURE | {"pulse": 110, "temperature_c": 38.5}


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("BP 150/95, HR 110, T 101.3F, SpO2 91% RA", FOUR | {"spo2": 91}),
        ("体温38.5℃，血压150/95mmHg，脉搏110次/分", FOUR),
        ("Seen on 10/12, pain 7/10", {"pain": 7}),
        ("Ｔ：３８．５℃ Ｐ：１１０次／分 Ｒ：２０次／分 ＢＰ：１５０／９５", FOUR | {"respiratory_rate": 20}),
        ("T38.5 P110 R20 BP150/95", FOUR | {"respiratory_rate": 20}),
        ("BP 150/95 HR 110 RR 20 Temp 38,5", FOUR | {"respiratory_rate": 20}),
        ("bp=150/95,hr=110,temp=38.5", FOUR),
        ("Blood pressure was 150 over 95 and heart rate of 110 beats/min.", PRESSURE | {"pulse": 110}),
        ("150/95 mmHg, 110 bpm, 38.5ºC", FOUR),
        ("Temperature (°C): 38.5\nPulse (bpm): 110\nBP (mmHg): 150/95", FOUR),
        ("Temp 38.5 h/o asthma, HR 110 L arm", {"temperature_c": 38.5, "pulse": 110}),
        ("O2 sat 88% on 2 L", {"spo2": 88}),
        ("SpO₂ 88 %", {"spo2": 88}),
        ("94% on room air", {"spo2": 94}),
        ("Fever up to 102.2 last night", {"temperature_c": 39}),
        ("发热3天，最高39℃", {"temperature_c": 39}),
        ("发烧38度5", {"temperature_c": 38.5}),
        ("8/10 chest pain", {"pain": 8}),
        ("Pain score: 0", {"pain": 0}),
        ("HR 110, later HR 80", {"pulse": 110}),
        ("A 45-year-old woman", {"age": 45}),
        ("45 y/o M", {"age": 45}),
        ("45M with cough", {"age": 45}),
        ("Age: 18 months", {"age": 1.5}),
        ("6-month-old boy", {"age": 0.5}),
        ("患儿，男，3岁6个月", {"age": 3.5}),
        ("Her mother died at age 60. She is 30 years old.", {"age": 30}),
        ("Asthma since the age of 12", {}),
        ("Fever 3 days, pain 2 days, fever 30 days ago", {}),
        ("Chest pain on 7/10, vision 20/40, seen 10/12/2020", {}),
        ("T12 fracture, p53 positive, RR 1.5, G2 P1", {}),
        ("Saline per 24 hr 100 ml; Sat 10/12; transferrin saturation 45%", {}),
        ("Fetal heart rate 140", {}),
        ("Return if temp 39 or HR > 120", {}),
        ("HR 1100, T 385, stored at 4°C", {}),
    ],
)
def test_numbers_in_text(text, numbers):
    assert numbers_in_text(text, NoteSettings()) == pytest.approx(numbers)


@given(st.text(st.characters(exclude_categories=["N"])), st.integers(100, 250), st.integers(40, 99))
def test_stated_numbers_have_true_offsets(before, systolic, diastolic):
    text = f"{before}. BP {systolic}/{diastolic}"
    spans = [text[start:end] for _, _, start, end in stated_numbers(text, NoteSettings())]
    assert spans == [str(systolic), str(diastolic)]


def test_own_patterns_add_measurements_and_win_over_built_in_ones():
    settings = NoteSettings(patterns={"weeks": r"GA (\d+) ?w", "HR": r"Puls (\d+)", "crp": r"CRP ([\d.,]+)"})
    assert numbers_in_text("ga ３２w, HR 80, Puls 90, CRP 5,5.", settings) == {"weeks": 32, "pulse": 90, "crp": 5.5}


@pytest.mark.parametrize("pattern", ["(", r"\d+", r"(a)(\d)"])
def test_a_pattern_needs_one_group(pattern):
    with pytest.raises(ValidationError, match="'weeks'"):
        NoteSettings(patterns={"weeks": pattern})


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[(cell, None) for cell in ("n/a", "", " ", "-", "nan", "inf", None, float("nan"), "120/80", "3-5", "1e999")],
        *[("36,6", 36.6), ("<5", 5), ("98%", 98), (" 0 ", 0), ("-1.5", -1.5), ("３８．５℃", 38.5), ("7/10", 7), (4, 4)],
        *[
            ("1,234", 1234),
            ("1.234,5", 1234.5),
            ("0,125", 0.125),
            ("1 200", 1200),
            ("110 bpm", 110),
            ("2020-01-02", None),
        ],
    ],
)
def test_parse_number(cell, number):
    assert parse_number(cell) == number


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_printed_number_is_read_back(number):
    assert parse_number(repr(number)) == number


def test_a_cell_may_carry_its_unit_or_two_pressures():
    assert numbers_in_cell("Age", "6 months") == {"Age": 0.5}
    assert numbers_in_cell("age_months", "2岁") == {"age_months": 24}
    assert numbers_in_cell("Blood Pressure (mmHg)", "150/95") == PRESSURE
    assert numbers_in_cell("gravity", "1,020", decimal_comma=True) == {"gravity": 1.02}


def test_columns_are_known_by_their_usual_names():
    names = {"Heart Rate (bpm)": "pulse", "o2sat": "spo2", "BT": "temperature_c", "体温(℃)": "temperature_c"}
    assert {column: known_measurement(column).name for column in names} == names
    assert known_measurement("Temp °F").unit == "°F"
    assert not any(map(known_measurement, ["hadm_id", "year", "length_of_stay", "stage", "age_group", "page"]))
