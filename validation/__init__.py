"""Cases, references, checks, verdicts and the runner."""
