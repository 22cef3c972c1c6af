"""PDG: physics-informed diffusion generation, for magnetic surveys."""
