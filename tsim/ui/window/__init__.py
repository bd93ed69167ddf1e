"""What every screen needs: the window, its input, its picture and its widgets."""
