"""The steps behind ./run. They use the standard library of Python 3.8, and each is quick when there is nothing to do."""
