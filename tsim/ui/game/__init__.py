"""The screens of `tsim rally` and `tsim replay`."""
