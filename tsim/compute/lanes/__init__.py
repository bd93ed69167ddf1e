"""The language that physics is written in: lanes, control flow, vectors and tables of records."""
