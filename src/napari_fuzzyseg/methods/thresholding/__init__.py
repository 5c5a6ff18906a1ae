"""The parts of the mixture threshold: levels, their survey, the mixture and the energy."""
