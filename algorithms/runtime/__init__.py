"""Finding, building and talking to the Python that runs the jobs."""
