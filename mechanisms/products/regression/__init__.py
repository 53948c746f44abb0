"""The product `regression`: linear and logistic coefficients, with intervals for sampling and noise."""
