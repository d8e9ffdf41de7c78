"""What every part needs: checks of arguments, array types, optional installs and atomic writes.

Each module stands alone. `tensors.py` names the arrays that pass between the stages.
"""
