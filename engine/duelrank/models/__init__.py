"""What is assumed of results and of scores: likelihoods, their links, and priors."""
