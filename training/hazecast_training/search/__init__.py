"""Hyperparameter search: swarm steps, their Optuna samplers, and the runner of a study."""
