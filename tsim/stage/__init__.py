"""Stages: from a seed or a road file to a road, its land and its scenery."""
