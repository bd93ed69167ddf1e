"""Reading what loggers and spreadsheets write: the tables behind both roads and `tsim.Log`."""
