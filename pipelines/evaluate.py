"""Score a model on labelled records. Takes the arguments of `gatit evaluate`."""

import sys

from gatit.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
