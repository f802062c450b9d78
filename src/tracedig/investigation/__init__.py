"""The stages of an investigation. Start at `pipeline.py`."""
