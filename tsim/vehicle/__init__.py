"""The car alone: setup, suspension, tyres, drivetrain and assists."""
