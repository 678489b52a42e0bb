"""Strong methods that the survey lacks, and our own recipe."""
