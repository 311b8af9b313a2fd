"""DGL, imported so that it works beside a current torch."""

import os
import sys
import types

os.environ.setdefault("DGLBACKEND", "pytorch")
# GraphBolt, which is not needed here, ships libraries for old torch releases only and fails the whole import.
sys.modules.setdefault("dgl.graphbolt", types.ModuleType("dgl.graphbolt"))

import dgl  # noqa: E402

__all__ = ["dgl"]
