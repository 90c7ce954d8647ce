"""The fault campaign: whole runs while the cluster misbehaves, and what must hold of them."""
