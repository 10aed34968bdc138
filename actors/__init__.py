"""The Ray actors: thin shells around the swarm and the attacks."""
