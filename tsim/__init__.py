"""A rally simulator to drive in split screen, tune live and run by the ten thousand."""
