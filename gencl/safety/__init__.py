"""Safety tests of an agent, and the fallbacks for one that fails them."""
