import pytest

from gatit.cli import main


@pytest.fixture
def check(tmp_path, capsys):
    def check(files, *options):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        main(["check", str(tmp_path), *options])
        return capsys.readouterr().out

    return check


def test_the_report_counts_what_training_would_see(check, tmp_path):
    header = "patient_id,text,labels,pulse,length_of_stay\n"
    train = [f"p{n},Thirst for {n} days. Diagnosis: diabetes,{'E119' if n else 'e11.9'},80,3\n" for n in range(6)]
    train += ["p6,Looks like gout,gout,900,3\n", "p7,Ragout stain,gout,,3\n"]
    train += ["p8,Toe,gout,fast,3\n", "p9,Ankle,gout,70,3\n"]
    files = {
        "train.csv": header + "".join(train),
        "valid.csv": header + train[0] + "p1,Rash,L50,80,3\n",
        "triples.csv": "head,relation,tail\nE11.9,has_symptom,thirst\n",
        "entities.csv": "id,name\nE11.9,diabetes\n",
    }
    report = check(files, "--graph", str(tmp_path))
    for line in (
        "Records: 10 train, 2 valid",
        "ignored: length_of_stay",
        "Labels: 2 in training, one a record",
        "most common: E119 (6)\n",
        "1 of the 2 in valid are not in training",
        "60% have a section that is left out",
        "10% still spell out one of their labels",
        "pulse: 20% missing, 1 implausible",
        "1 times: The number 'pulse' could not be read",
        "1 of 2 labels have a node",
        "1 have none and train from text alone",
        "70% of notes mention an entity",
        "1 in valid repeat a training record",
        "2 in valid are of a patient in training",
    ):
        assert line in report
    assert "70% still spell out" in check(files, "--graph", str(tmp_path), "--set", "notes.task=coding")


def test_the_report_holds_no_patient_text_even_from_the_wrong_column(check):
    rows = "".join(
        f"Quillfeather{n},Mr Quillfeather fell {n} times,Quillfeather's fall {n},Quillfeather\n" for n in range(30)
    )
    assert "quillfeather" not in check({"records.csv": "id,text,labels,pulse\n" + rows}).lower()


def test_lists_of_names_are_pointed_out(check):
    rows = "".join(f'Note {n},"{["flu", "asthma", "flu, asthma"][n % 3]}"\n' for n in range(30))
    assert "data.label_separator=," in check({"records.csv": "text,labels\n" + rows})
