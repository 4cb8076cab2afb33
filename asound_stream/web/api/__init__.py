"""The routes under /api. Names go in the query string, where slashes and dots mean nothing."""
