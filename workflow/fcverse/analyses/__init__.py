"""What a study can ask of its cells, a package each."""
