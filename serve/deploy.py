"""Deploy the model that serve/config.yaml names, or swap it in. Takes the arguments of `gatit serve`.

On a Ray cluster the service stays when this script ends. Without one, it runs in the foreground.
"""

import sys

from gatit.cli import main
from gatit.cluster.embedded import cluster_address
from gatit.commands.scripts import standing_file

if __name__ == "__main__":
    detach = ["--detach"] if cluster_address() else []
    main(["serve", "--config", standing_file("GATIT_SERVE_CONFIG", "serve/config.yaml"), *detach, *sys.argv[1:]])
