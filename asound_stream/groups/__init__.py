"""Overlapping groups and aliases from links: Kubica, Moore, Schneider and Yang (2002).

The paper's sections have no numbers, so formulas are cited by equation or by heading.
"""
