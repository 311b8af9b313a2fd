"""Building a graph from reference pages."""
