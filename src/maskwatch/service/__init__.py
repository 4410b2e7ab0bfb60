"""`maskwatch serve`: a site's cameras, watched unattended."""
