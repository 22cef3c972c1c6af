"""SPIN: a physics-guided graph network, for PM2.5 stations."""
