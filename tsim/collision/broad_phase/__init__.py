"""Finding the pairs of bodies whose bounds overlap."""
