"""Predicting new or fitted rows from a posterior, and scoring the outcomes that are given."""

from specc.predict.censored_cells import censoring, point_cells
from specc.predict.prediction import Prediction, predict
from specc.predict.scoring import mean_score, score, thinned
from specc.reference import categories
