"""Driving a car by a log, and finding the car that drove it."""
