"""Parameter optimization in a closed loop: the likelihood and Levenberg-Marquardt."""
