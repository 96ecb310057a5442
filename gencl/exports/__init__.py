"""Code generation: export agents as Python modules, C sources and FMUs."""
