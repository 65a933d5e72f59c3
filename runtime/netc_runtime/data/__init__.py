"""Data files: tables, arrays, FASTA and plain text in, CSV and BED out."""

from netc_runtime.data.reading import read_all, read_batches
from netc_runtime.data.request import Examples, Field, Request

__all__ = ["Examples", "Field", "Request", "read_all", "read_batches"]
