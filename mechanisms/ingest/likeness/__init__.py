"""Recognising the same rows or people in two data sets."""
