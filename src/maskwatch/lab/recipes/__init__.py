"""One module for each system that `maskwatch train` trains."""
