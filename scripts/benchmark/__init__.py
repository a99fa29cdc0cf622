"""The benchmark that scripts/bench runs. It uses the standard library alone."""
