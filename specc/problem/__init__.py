"""A spec together with its data, read and checked: what every command that computes starts from."""

from specc.problem.binding import Problem, bind, files_behind
from specc.problem.description import count_observations, describe
from specc.problem.design import read_design, why_undrawn
from specc.problem.points import read_point
from specc.problem.unobserved_cells import allow_unobserved, check_design, unobserved_outcomes
