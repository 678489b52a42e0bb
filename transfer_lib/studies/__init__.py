"""Survey section 5, tried: each study trains what it lacks, attacks, and scores."""
