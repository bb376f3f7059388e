"""The fcverse command."""
