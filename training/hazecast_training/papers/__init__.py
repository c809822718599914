"""The experiments of the two papers, rerun with baselines beside them."""
