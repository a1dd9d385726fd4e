"""The names that adapters give to a framework's ids."""

from memline.domain.names import MAIN_SOURCE as MAIN_SOURCE
from memline.domain.names import name_for as name_for
