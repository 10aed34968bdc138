"""The prunable transformer, the SME heads and the one training loop."""
