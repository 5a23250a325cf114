"""Crashes the real daemon in the middle of all that it does to files, and judges what is left.

with Crashes(tmp_path, seed=0) as crashes:
    crashes.survive("saving")  # raises a `FaultError` if the crash did harm

`run` leads each round. `workload` chooses a deed, `watch` times the blow, `blows` strikes it,
`survey` and `dataset` read the files without the product's help, and `judge` holds them against
what the operator was told.
"""
