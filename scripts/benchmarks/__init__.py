"""The rows of scripts/bench, one module per program."""
