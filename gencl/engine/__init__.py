"""A domain-independent SIMD engine that runs rule programs on batches of episodes."""
