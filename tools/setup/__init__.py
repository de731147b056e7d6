"""The steps behind ./run. They run on a bare Python 3.8, and each is quick when there is nothing to do."""
