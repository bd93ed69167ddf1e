"""The rally car: setup, suspension, tyres, drivetrain, assists, computer driver and timing."""
