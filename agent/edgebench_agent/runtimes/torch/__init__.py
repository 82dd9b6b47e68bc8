"""torch, and what its workloads share."""
