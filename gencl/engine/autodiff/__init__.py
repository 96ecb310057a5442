"""Automatic differentiation of a closed loop: its rollouts, linearized about their trajectories."""
