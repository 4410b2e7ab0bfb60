"""The papers' networks. Like the engine's, they take uint8 BGR pixels, (n, height, width, 3), and give tuples."""
