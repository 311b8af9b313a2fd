"""Readers of publishers' files. Each yields rows with our standard columns, and the part that each belongs to."""
