"""Sound that is made from poses, with no recordings. It knows nothing of windows or of a race's rules."""
