"""What passes between users and tsim: arguments, values with units, files, presets and caches."""
