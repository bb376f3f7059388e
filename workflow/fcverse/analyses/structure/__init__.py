"""Agreement of functional with structural connectivity."""
