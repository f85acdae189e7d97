"""From a policy's chunks to goals that stay within the limits. `docs/motion.md` has the method."""
