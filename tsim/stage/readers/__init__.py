"""Readers of road files. Each turns text into traces, and leaves naming the file to its caller."""
