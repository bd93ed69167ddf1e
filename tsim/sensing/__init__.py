"""What a learnt driver observes, and how its actions work the car. It needs no library for learning."""
