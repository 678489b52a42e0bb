"""The one runner behind the pipeline and the commands, and the folder that it fills."""
