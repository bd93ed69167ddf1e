"""The tyre: its steady curves, from a setup or a file, and the contact patch that follows them."""
