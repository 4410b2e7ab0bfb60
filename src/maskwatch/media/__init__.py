"""Pictures in and out: decoding, drawing and pasting masks."""
