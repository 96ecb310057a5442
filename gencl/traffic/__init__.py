"""Traffic simulation with trained agents: routes, the simulator and the simulated city."""
