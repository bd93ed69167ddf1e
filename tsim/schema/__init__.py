"""Values with unit, range and help; users' text files; preset look-up."""
