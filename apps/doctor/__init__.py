"""`tsim doctor`: what this machine has, what it lacks, and whether its devices get the physics right."""
