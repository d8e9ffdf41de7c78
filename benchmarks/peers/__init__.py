"""Other runtimes on the same weights, each in an environment and a process of its own."""
