"""Training, export and measurement. Needs the `lab` extra, except where a module says otherwise."""
