"""The checks of the exercises, a file for each lesson. They hold no solutions in the form that is asked for.

A check runs the answer. It accepts any that is right, and depends on no time, vector width or step's number.
All these files are imported by the first check, so they do no work until they are called.
"""
