"""The HTTP API, the console and the auditor's report."""
