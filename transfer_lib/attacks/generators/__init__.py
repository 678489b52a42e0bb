"""Survey section 4.1: generators, by what they are trained to do."""
