"""From a record to tokens, numbers, a subgraph and candidate matches."""
