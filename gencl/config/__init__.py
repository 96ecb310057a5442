"""params.yaml: its schema, presets and migrations, and each stage's configuration."""
