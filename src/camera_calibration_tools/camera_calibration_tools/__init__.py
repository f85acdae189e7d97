"""Hand-eye calibration: boards, capture, solver and report."""
