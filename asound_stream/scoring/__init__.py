"""Scoring pairs: the model, its calibration, and the search for the pairs worth scoring."""
