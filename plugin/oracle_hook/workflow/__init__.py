"""Proof that an exact tree passed pinned tests and a review, and landing only with it. It fails closed."""
