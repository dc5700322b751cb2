"""A Spark cluster of separate processes on this machine, reachable only by the loopback."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pyspark.sql import SparkSession

import segcrf


@contextmanager
def local_cluster(more_settings: Mapping[str, str] | None = None, **variables: str) -> Iterator[SparkSession]:
    """Two workers, each with one core and 1 GB. They can import this checkout's modules, and get the `variables`."""
    with TemporaryDirectory() as folder:
        environment = {
            "PYSPARK_PYTHON": sys.executable,
            "PYTHONPATH": os.pathsep.join(str(Path(file).parents[1]) for file in (__file__, segcrf.__file__)),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
        }
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": folder,
            # No task starts until both workers are there.
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": "2",
            **(more_settings or {}),
        }
        with patch.dict(os.environ, environment | variables):
            session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        with session:
            yield session
