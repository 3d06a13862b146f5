"""torcc-benchmark: times whole torcc jobs beside other programs."""
