"""Run agents in the traffic simulator SUMO, through libsumo or TraCI."""
