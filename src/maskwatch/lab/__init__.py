"""Training, export and measurement. Each command names the extra that it needs: `lab`, `export` or `eval`."""
