"""Enrolled people, and naming faces after them."""
