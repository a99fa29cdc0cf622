"""The parts of the benchmark. Each has a `measure` that yields its rows."""
