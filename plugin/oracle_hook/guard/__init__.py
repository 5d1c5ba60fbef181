"""Looks for signs that a turn got to green by weakening a check. No I/O: it is given the files and the results.

`inspect.py` is the way in. Tests are judged in these steps, which are the same for every language:

    diff.py          reads the changed test files, before and after, into the model of `languages/model.py`
    matching.py      finds what became of each old test
    compare.py       says what each one lost: all of it, its assertions, its cases, or its chance to run
    excuses.py       lowers a loss to a notice if the rest of the turn explains it, as `removed_code.py` tells
    runs.py          adds what only the results show: tests that ran before the turn, and now do not

`settings/` judges the configuration of the checks and their tools.
"""
