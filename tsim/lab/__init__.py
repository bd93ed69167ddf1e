"""Experiments on cars: handling tests, what-ifs, sweeps and searches."""
