"""How strongly motion goes with a trait when both are measured with error (Soliman 2026)."""
