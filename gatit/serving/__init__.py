"""The HTTP API, its Ray Serve deployment and the page."""
