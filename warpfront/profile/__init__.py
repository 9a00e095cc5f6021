"""What the schedulers did in each clock, and why: a run's trace, report and verdict."""
