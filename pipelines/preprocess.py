"""Make the shards that training will reuse. Takes the options of `gatit train`."""

from gatit.commands.scripts import run_preprocessing

if __name__ == "__main__":
    run_preprocessing()
