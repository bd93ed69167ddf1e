"""Cars on a road: the computer driver, its racing line, traffic and timing."""
