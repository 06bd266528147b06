"""Files, text and pickles."""
