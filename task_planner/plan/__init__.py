"""What is to be done, and what happened: steps, calls, events and the state they add up to."""
