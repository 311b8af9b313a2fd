"""Train a model and register it. Takes the options of `gatit train`, or with none, the settings in GATIT_CONFIG."""

from gatit.commands import train_command
from gatit.commands.scripts import run_script

if __name__ == "__main__":
    run_script(train_command.add_arguments, train_command.run)
