from ._built_in import built_in_scenarios as built_in_scenarios
from ._data import Population as Population
from ._load import load as load
from ._messages import blaming as blaming
from ._messages import suggestion as suggestion
from ._scenario import Scenario as Scenario
