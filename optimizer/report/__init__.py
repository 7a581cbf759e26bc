"""Plans, verdicts and explanations, laid out for a terminal."""
