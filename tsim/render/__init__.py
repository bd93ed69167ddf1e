"""From poses and shapes to a picture."""
