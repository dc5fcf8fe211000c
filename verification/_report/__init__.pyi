from ._figure import plot_check as plot_check
from ._pages import overview_table as overview_table
from ._pages import sweep_tables as sweep_tables
from ._scaling_figure import plot_scaling as plot_scaling
from ._write import write_report as write_report
from ._write import write_sweep_report as write_sweep_report
