"""Hidden Markov models: counts → transitions, emissions, spelling → lattice → taggers."""
