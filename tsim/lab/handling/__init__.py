"""The standard handling tests."""
