"""Every file here is made up, after the publishers' schemas."""

import gzip
import shutil
import stat

import pytest

from gatit.cli import main
from gatit.records.importers.nhamcs import reason_labels, visit_row
from gatit.records.reading import read_records
from gatit.settings.data import DataSettings


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else text.encode()
        (root / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return root


def imported(kind, source, out, *options):
    main(["import", kind, str(source), "--out", str(out), *options])
    return {file.stem: list(read_records(file, DataSettings(), labelled=True)) for file in out.iterdir()}


MIMIC3 = {
    "1.4/NOTEEVENTS.csv.gz": "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,"
    "CATEGORY,DESCRIPTION,CGID,ISERROR,TEXT\n"
    '1,10,100,2101-01-02,,,Discharge summary,Addendum,,,"Later."\n'
    '2,10,100,2101-01-02,,,Discharge summary,Report,,,"Fell,\nhurt."\n'
    "3,10,100,2101-01-01,,,Nursing,Note,,,Slept.\n"
    "4,10,100,2101-01-03,,,Discharge summary,Report,,1,Wrong chart.\n"
    "5,11,101,2101-01-01,,,Discharge summary,Report,,,Septic.\n"
    "6,12,102,2101-01-01,,,Discharge summary,Report,,,Uncoded.\n",
    "1.4/DIAGNOSES_ICD.csv": "ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE\n"
    "1,10,100,10,V4581\n2,10,100,2,E8889\n3,10,100,1,412\n4,11,101,1,0389\n5,12,102,,\n",
}


def test_mimic3(tmp_path):
    fall, sepsis = imported("mimic3", write(tmp_path / "in", MIMIC3), tmp_path / "out")["records"]
    assert (fall.id, fall.patient_id, fall.text) == ("100", "10", "Fell,\nhurt.\n\nLater.")
    assert (fall.labels, sepsis.labels) == (["412", "E888.9", "V45.81"], ["038.9"])
    assert stat.S_IMODE((tmp_path / "out/records.parquet").stat().st_mode) == 0o600


def test_mimic3_with_the_published_split_and_codes(tmp_path):
    lists = {"train_full_hadm_ids.csv": "100\n", "dev_full_hadm_ids.csv": "101\n", "test_full_hadm_ids.csv": "102\n"}
    source = write(tmp_path / "in", MIMIC3 | lists | {"ICD9CODES.json": '{"412": "", "038.9": ""}'})
    parts = imported("mimic3", source, tmp_path / "out")
    assert {part: [r.labels for r in records] for part, records in parts.items()} == {
        "train": [["412"]],
        "valid": [["038.9"]],
    }


def test_mimic4_keeps_one_icd_version(tmp_path):
    files = {
        "note/discharge.csv.gz": "note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text\n"
        "a,1,20,DS,1,,,Thirst.\nb,2,21,DS,1,,,Headache.\n",
        "hosp/diagnoses_icd.csv.gz": "subject_id,hadm_id,seq_num,icd_code,icd_version\n1,20,1,E119,10\n2,21,1,4019,9\n",
    }
    source = write(tmp_path / "in", files)
    assert [r.labels for r in imported("mimic4", source, tmp_path / "ten")["records"]] == [["E11.9"]]
    assert [r.labels for r in imported("mimic4", source, tmp_path / "nine", "--icd", "9")["records"]] == [["401.9"]]


def test_mimic4_ed(tmp_path):
    files = {
        "ed/triage.csv.gz": "subject_id,stay_id,temperature,heartrate,resprate,o2sat,sbp,dbp,"
        "pain,acuity,chiefcomplaint\n"
        '1,30,101.3,110,,91,150,95,unable,2,"Cough, Fever"\n',
        "ed/diagnosis.csv.gz": "subject_id,stay_id,seq_num,icd_code,icd_version,icd_title\n1,30,1,J189,10,Pneumonia\n",
        "ed/edstays.csv.gz": "subject_id,hadm_id,stay_id,intime,outtime,gender\n1,,30,2152-01-01 10:00:00,,F\n",
        "hosp/patients.csv.gz": "subject_id,gender,anchor_age,anchor_year\n1,F,60,2150\n",
    }
    (stay,) = imported("mimic4-ed", write(tmp_path / "in", files), tmp_path / "out")["records"]
    assert (stay.chief_complaint, stay.text, stay.labels) == ("Cough, Fever", "Female.", ["J18.9"])
    pressures = {"systolic_bp": 150, "diastolic_bp": 95}
    assert stay.numbers == {"age": 62, "temperature_f": 101.3, "pulse": 110, "spo2": 91, **pressures}


def test_a_nhamcs_visit(tmp_path):
    table = """ VALUE RFVF\n 10100 ='Fever'\n 16551 ="Can't hold uri..."\n;\n VALUE RFV3DF\n 10100 ='Other'\n;\n"""
    reasons = reason_labels(write(tmp_path, {"ed22for.txt": table}) / "ed22for.txt")
    visit = {"YEAR": 2019.0, "SEX": 2.0, "AGE": 0.0, "TEMPF": 998.0, "PULSE": 998.0, "PAINSCALE": -8.0}
    visit |= dict.fromkeys(["RESPR", "BPSYS", "BPDIAS", "POPCT", "RFV3", "RFV4", "RFV5"], -9.0)
    visit |= {"RFV1": 10100.0, "RFV2": 16551.0, "DIAG1": "N390", "DIAG2": "N393", "DIAG3": "I10-", "DIAG4": "ZZZ0"}
    row = visit_row(4, visit | {"DIAG5": "-9"}, reasons)
    assert {column: cell for column, cell in row.items() if cell is not None} == {
        "id": "2019-4",
        "chief_complaint": "Fever",
        "text": "Male. Can't hold uri.",
        "labels": ["N39", "I10"],
        "age": 0,
        "temperature_f": 99.8,
    }
    assert visit_row(4, visit | {"DIAG5": "-9", "RFV1": -9.0}, reasons) is None


@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_codiesp(tmp_path, archive):
    files = {"train/trainD.tsv": "c1\tq62.11\nc1\tn39.0\n", "dev/devD.tsv": "c2\ti10\n"}
    for part, case in (("train", "c1"), ("dev", "c2"), ("background", "c3")):
        files |= {f"{part}/text_files_en/{case}.txt": "Pain.\n", f"{part}/text_files/{case}.txt": "Dolor.\n"}
    source = write(tmp_path / "in", {f"v4/{name}": text for name, text in files.items()})
    source = shutil.make_archive(str(tmp_path / "codiesp"), archive, source) if archive else source
    parts = imported("codiesp", source, tmp_path / "en")
    assert [(r.id, r.text, r.labels) for r in parts["train"]] == [("c1", "Pain.", ["Q62.11", "N39.0"])]
    assert imported("codiesp", source, tmp_path / "es", "--language", "es")["valid"][0].text == "Dolor."


def test_folders(tmp_path):
    files = {"flu/1.txt": "Fever", "Asthma, mild/1.TXT": "Fever", "gout/1.txt": "\ufeffToe", "gout/._1.txt": b"\xff"}
    records = imported("folders", write(tmp_path / "in", files), tmp_path / "out")["records"]
    assert [(r.text, r.labels) for r in records] == [("Fever", ["Asthma, mild", "flu"]), ("Toe", ["gout"])]
    split = write(tmp_path / "split", {"train/肺炎/1.txt": "咳嗽".encode("gb18030"), "dev/肺炎/1.txt": "x"})
    with pytest.raises(SystemExit, match="--encoding"):
        imported("folders", split, tmp_path / "parts")
    assert not list((tmp_path / "parts").glob("*"))
    assert imported("folders", split, tmp_path / "parts", "--encoding", "gb18030")["train"][0].text == "咳嗽"


def test_an_import_overwrites_nothing(tmp_path):
    out = write(tmp_path / "out", {"train.csv": "mine"})
    with pytest.raises(SystemExit, match="already there"):
        imported("folders", write(tmp_path / "in", {"flu/1.txt": "Fever"}), out)
    assert [file.name for file in out.iterdir()] == ["train.csv"]


@pytest.mark.parametrize("kind", ["mimic3", "mimic4", "mimic4-ed", "nhamcs", "codiesp", "folders"])
def test_a_wrong_or_damaged_source_gets_one_sentence(tmp_path, kind):
    files = {"ed2019_sas.zip": "x", "ed22for.txt": "VALUE RFVF\n1='Fever'\n;", "codiesp.tgz": "x"}
    with pytest.raises(SystemExit, match=r"^gatit: [^\n]+\.$"):
        imported(kind, write(tmp_path / "in", files), tmp_path / "out")
