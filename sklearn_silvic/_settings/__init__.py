"""What a fit is asked to do: the parameters, and the losses that they name."""
