"""Running physics in parallel, on any device."""
