"""A decision in plain sentences, with a module for each kind."""
