"""What all scorers share: the calibration, the event loop, and the search for pairs worth scoring."""
