"""Labelled sets: picking their traces, labelling them, and scoring diagnoses against the labels."""
