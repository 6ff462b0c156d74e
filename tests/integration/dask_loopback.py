"""Imported before anything of Dask starts, here and (as `sitecustomize`) in every worker.

To learn its own address, Dask opens a socket towards a public one. Tests stay on loopback.
"""

from unittest import mock

mock.patch("distributed.utils._get_ip", lambda *_, **__: "127.0.0.1").start()
