"""Reading, splitting and preparing patient records."""
