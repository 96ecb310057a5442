"""Lane changes: their inputs and signals, and the statements that turn rates into decisions."""
