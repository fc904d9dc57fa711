"""An Apache Kafka from before KRaft, with its ZooKeeper, that can be upgraded in place."""

from tests.servers import support
from tests.servers.kafka import Kafka


class OldKafka(Kafka):
    """Set `version` and restart it to upgrade."""

    version = "2.7.2"
    how = "install Java 17 and Maven, then run `make old-kafka`"
    _zookeeper = None

    @property
    def jars(self):
        return support.TARGET / f"kafka-{self.version}"

    def __exit__(self, *error):
        self.kill()
        if self._zookeeper:
            self._zookeeper.kill()
            self._zookeeper.wait()

    def _format(self):
        port = self.addresses["CONTROLLER"].split(":")[1]
        (file := self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder / 'zookeeper'}\nclientPort={port}\n"
            "clientPortAddress=127.0.0.1\nadmin.enableServer=false\n"
        )
        self._zookeeper = self._run("org.apache.zookeeper.server.ZooKeeperServerMain", file)

    def _settings(self):
        return {
            "broker.id": 1,
            "listeners": f"PLAINTEXT://{self.address}",
            "zookeeper.connect": self.addresses["CONTROLLER"],
            "log.dirs": self.folder / "data",
            "log.cleaner.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
        }
