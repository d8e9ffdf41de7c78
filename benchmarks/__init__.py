"""Speed, memory and accuracy measurements. docs/benchmarks.md has the figures."""
