"""The data folder's SQLite file: its schema, and what is asked of it. Times are Unix seconds."""
