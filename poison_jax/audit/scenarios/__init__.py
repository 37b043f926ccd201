"""What an audit of each task works on, and how it judges success."""
