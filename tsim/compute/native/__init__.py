"""What reaches into Taichi's binary, for speed alone. TSIM_NATIVE=0 turns all of it off."""
