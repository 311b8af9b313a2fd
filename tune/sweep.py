"""Search settings. Takes the options of `gatit tune`, or with none, GATIT_CONFIG and GATIT_SEARCH_SPACE."""

from gatit.commands import tune_command
from gatit.commands.scripts import run_script

if __name__ == "__main__":
    run_script(tune_command.add_arguments, tune_command.run)
