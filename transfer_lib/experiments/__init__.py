"""The survey's findings, each as an experiment in a file of its name."""
