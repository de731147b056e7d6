"""Serves a model's forward pass and pullback to Blindspot's worker. It needs only PyTorch and NumPy.

`server` answers the requests. `probe` finds the model's calls, `separation` those that can take a view at a time,
`planning` chooses changes that fit the budget, `changes` applies them, and `runner` proves and runs them.
"""
