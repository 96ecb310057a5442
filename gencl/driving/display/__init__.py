"""An agent as HTML, for notebooks and the report. It needs neither the engine nor matplotlib."""
