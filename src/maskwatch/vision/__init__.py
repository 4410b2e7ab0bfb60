"""The engine: finder, reader and the runtimes under them."""
