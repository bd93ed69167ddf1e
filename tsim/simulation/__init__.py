"""What users hold while a scene runs: `Simulation`, its views, recordings and snapshots."""
