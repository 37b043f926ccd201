"""Work that later runs can reuse. Losing any of it costs time and nothing else."""
