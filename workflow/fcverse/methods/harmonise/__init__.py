"""Takes the differences between sites out of connectivity, and measures what is left of them."""
