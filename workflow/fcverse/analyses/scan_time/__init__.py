"""How long to scan: the ICC foretold for other lengths and numbers of sessions."""
