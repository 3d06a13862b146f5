"""torcc-report: one HTML page from results files."""
