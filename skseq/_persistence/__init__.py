"""Stored models: ``values`` turns an estimator into JSON and buffers, ``archive`` files them."""

from skseq._persistence.archive import load, save

__all__ = ["load", "save"]
