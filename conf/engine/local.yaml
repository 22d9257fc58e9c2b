# Processes on this machine.
_target_: detoclass.study.engine_local.LocalEngine
workers: null  # unset, all usable cores
