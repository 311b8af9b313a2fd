"""The knowledge graph, and finding its entities in text."""
