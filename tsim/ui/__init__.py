"""The window, input, HUD and panels."""
