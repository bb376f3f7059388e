"""The stages from files to scored cells, a module each."""
