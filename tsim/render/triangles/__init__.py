"""The kernel that culls, lights and clips every view into one list of triangles."""
