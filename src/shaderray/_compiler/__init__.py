"""From a pending graph to a Plan: what is stored, what is fused, and which buffers are reused."""
