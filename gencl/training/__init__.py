"""Learning agents from episodes: the loss and the training stages."""
