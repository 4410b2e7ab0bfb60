"""Plain values and geometry. Nothing here reads or writes."""
