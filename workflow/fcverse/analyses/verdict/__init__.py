"""Which pipeline to use, and how sure that is."""
