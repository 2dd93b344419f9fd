"""Every default, range and list of choices. It imports nothing heavy, so the dialogs read it too.

Saved models store the position of a choice: append to these tuples, never reorder them.
The first choice is the default.
"""

DEVICES = ("auto", "cpu", "gpu")
