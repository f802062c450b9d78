"""Turns results into text for a terminal, a document, a page or a spreadsheet."""
