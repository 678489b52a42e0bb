"""An adapter for each task: its files, its models, its objective and its measures."""
