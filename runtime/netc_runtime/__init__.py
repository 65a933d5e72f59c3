"""Runs generated modules: training, data files, model files and plots."""
