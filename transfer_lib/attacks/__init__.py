"""One file per method, named after its id, in folders that follow the survey."""
