"""The handlers that an agent host calls. `entry.py` is the way in, and `stop.py` reads as one Stop from top to bottom.

Most stops run no check. The modules that those need import little, and reach the others through late imports.
"""
