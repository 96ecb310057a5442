"""The stage registry, jobs, study directories and MLflow: the code that knows file locations."""
