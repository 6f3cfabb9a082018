"""From a nest in its lanes to the loops that compute it and its derivatives."""
