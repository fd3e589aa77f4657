"""What is normal: counts, the Bayesian network, likelihoods and p-value ranges."""
