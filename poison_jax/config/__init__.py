"""Every setting. Each is a YAML key and a command-line flag."""
