"""The sections of the settings tree that gatit.config assembles."""
