"""Presentation of a study's results: the HTML report, terminal output and MLflow runs."""
