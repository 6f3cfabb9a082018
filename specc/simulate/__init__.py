"""New data sets from a model, with learners following their own simulated history."""

from specc.simulate.feedback import borrowed_feedback
from specc.simulate.histories import Simulated, simulate_dataset, simulate_histories, simulated_evaluators
from specc.simulate.output_tables import OutputTables, label_frame, wide_columns, write_tables
from specc.simulate.simulation import Simulation, outside_prior, simulate
from specc.simulate.targets import Target, written_back
