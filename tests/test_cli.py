import subprocess
import sys

import pytest

from gatit.cli import COMMANDS, main


def test_help_imports_no_heavy_library():
    code = (
        "import contextlib, sys; from gatit.cli import COMMANDS, main\n"
        "for command in ['--help', *COMMANDS]:\n"
        "    with contextlib.suppress(SystemExit): main([command, '--help'])\n"
        "sys.exit(str({'torch', 'ray', 'mlflow', 'pandas', 'transformers'} & set(sys.modules)))"
    )
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.stderr.strip() == "set()"
    assert all(f"usage: gatit {command}" in finished.stdout for command in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["train", "absent.csv"], "absent.csv"),
        (["train", "{records}", "--model", "bert"], "model.kind"),
        (["train", "{records}", "--set", "model.depth=3"], "model.depth"),
        (["train", "{records}", "--graph", "absent"], "absent"),
        (["train", "{records}", "--encoder", "./absent"], "absent"),
        (["train", "{records}", "--config", "absent.yaml"], "absent.yaml"),
        (["predict", "absent", "{records}"], "absent"),
        (["predict", "models:/absent@champion", "{records}"], "absent"),
        (["evaluate", "absent", "{records}"], "absent"),
    ],
)
def test_a_bad_file_setting_or_model_gets_one_line(cohort, arguments, named):
    with pytest.raises(SystemExit) as stopped:
        main([argument.format(records=cohort / "records.csv") for argument in arguments])
    assert named in stopped.value.code and "\n" not in stopped.value.code
