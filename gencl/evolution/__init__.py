"""Domain-independent search for rules. A `Task` supplies the data and all domain knowledge."""
