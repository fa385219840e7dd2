"""The areas of scripts/bench."""
