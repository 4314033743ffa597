"""The algorithm of `pkb add` and `pkb sync`. It neither prompts, prints nor exits.

`scanner` lists the local files, `state` maps a directory to its entries on the server, `planner`
compares the two, and `transfer` applies the plan. `watcher` repeats that as files change.
"""
