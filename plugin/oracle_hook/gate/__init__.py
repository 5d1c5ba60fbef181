"""Runs the checks and reports pass, fail or could-not-judge, with the evidence. It decides nothing."""
