"""Devices, hosts, memory, files, progress and errors: what the rest stands on."""
