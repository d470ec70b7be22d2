"""The parts of ferry-scaling."""
