"""The presets: cars, stages, scenes and surfaces."""
