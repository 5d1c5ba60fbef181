"""`oracle-hook serve`: the REST API, the scheduler and the dashboard. It needs the `server` extra."""
