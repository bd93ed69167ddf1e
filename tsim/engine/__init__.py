"""A scene as arrays, the order of a frame, and how a CPU or a GPU works through it."""
