"""Rank diagnoses for a file of records, spread over the cluster. Takes the arguments of `gatit predict`."""

import sys

from gatit.cli import main

if __name__ == "__main__":
    main(["predict", "--distributed", *sys.argv[1:]])
