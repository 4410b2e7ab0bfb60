"""Following people through video: tracks, visits, the gate, and running many sources."""
