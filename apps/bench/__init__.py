"""`tsim bench`: the scenes, the engines that run them, and the measures of tsim by itself."""
