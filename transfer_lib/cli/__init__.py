"""The `transfer-lib` command. Torch is imported only once a command runs."""
