"""Classifiers and ensembles."""

from nli_helpers.models.base import class_scores
from nli_helpers.models.ensemble import Ensemble
from nli_helpers.models.folds import writer_folds
from nli_helpers.models.greedy import GreedyVote
from nli_helpers.models.kernels import SummedKernels
from nli_helpers.models.mlp import MLP
from nli_helpers.models.recurrent import CharCNNLSTM, WordLSTM
from nli_helpers.models.svm import LinearSVM
from nli_helpers.models.voting import BaggedLDA, vote

__all__ = [
    "MLP",
    "BaggedLDA",
    "CharCNNLSTM",
    "Ensemble",
    "GreedyVote",
    "LinearSVM",
    "SummedKernels",
    "WordLSTM",
    "class_scores",
    "vote",
    "writer_folds",
]
