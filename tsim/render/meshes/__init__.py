"""The shapes and colours of all that is drawn."""
