"""The window of `tsim tune`."""
