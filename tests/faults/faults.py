"""Every fault. Each checks that it took effect, and leaves the rig able to recover."""

import resource
import shutil
import signal
from functools import partial

from tests.servers.support import wait_until

COMPACTION = ("put_chunk", "switch", "trim", "sweep")


def killed(role, moment, rig):
    child = rig.spring(role, moment, "SIGKILL")
    assert child.exit_code() == -signal.SIGKILL
    rig.remove(child)
    rig.start(role)


def terminated(role, rig):
    for child in rig.ready(role):
        rig.start(role)
        assert rig.remove(child, gently=True) == 0


def consumers_join_and_leave(rig):
    staying = len(rig.children["consumer"])
    joining = [rig.start("consumer") for _ in range(2)]
    with rig.kafka.admin() as admin:
        group = f"duelrank-{rig.board}"
        wait_until(lambda: len(admin.describe_groups([group])[group]["members"]) >= staying + 2)
    for child in rig.ready("consumer")[: len(joining)]:
        assert rig.remove(child, gently=True) == 0


def consumer_wakes_after_a_rebalance(rig):
    child = rig.spring("consumer", "before commit", "SIGSTOP")
    rig.catch_up()  # Only the other consumer can do this, with the sleeper's partitions.
    child.reports["commit Fenced"] = 0
    child.wake()
    wait_until(lambda: child.reports["commit Fenced"])


def scheduler_wakes_after_a_takeover(step, rig):
    child = rig.spring("scheduler", f"before {step}", "SIGSTOP")
    generation = rig.store.status(rig.board).manifest.generation
    wait_until(lambda: rig.store.status(rig.board).manifest.generation != generation)
    child.reports[f"{step} Fenced"] = 0
    child.wake()
    wait_until(lambda: child.reports[f"{step} Fenced"])


def log_fills_with_no_scheduler(rig):
    schedulers, before = rig.ready("scheduler"), rig.reports("consumer", "commit Backlog")
    for child in schedulers:
        rig.remove(child)
    wait_until(lambda: rig.reports("consumer", "commit Backlog") > before, 300)
    for _ in schedulers:
        rig.start("scheduler")


def broker_restarts(rig):
    with rig.traffic.held:  # A write that is cut short would leave the true count unknown.
        rig.kafka.restart()
        rig.traffic.reconnect()


def leader_is_killed(rig):
    node = rig.kafka.nodes[rig.kafka.leader(rig.board, 0)]
    node.kill()
    rig.traffic.send(1_000)
    rig.verify()
    node.start()
    rig.kafka.settle()


def brokers_restart_in_turn(rig):
    for node in rig.kafka.nodes.values():
        node.stop()
        rig.traffic.send(1_000)
        node.start()
        rig.kafka.settle()


def partition_has_no_leader(rig):
    """Its only replica is stopped. Had it been killed, Kafka would not let it lead again."""
    kafka, traffic = rig.kafka, rig.traffic
    with traffic.held:
        rig.verify()
        partition = traffic.partitions.pop()
    kafka.place(rig.board, partition, [3])
    kafka.nodes[3].stop()
    wait_until(lambda: kafka.leader(rig.board, partition) == -1, 120)
    traffic.send(1_000)
    rig.verify()
    kafka.nodes[3].start()
    kafka.place(rig.board, partition, kafka.nodes)
    kafka.settle()
    with traffic.held:
        traffic.reconnect()
        traffic.partitions.append(partition)


def transactions_abort(rig):
    rig.traffic.transact()


def redis_restarts(rig):
    rig.server.restart()


def redis_goes_back_in_time(idle, rig):
    data, earlier = rig.server.folder / "appendonlydir", rig.server.folder / "earlier"
    rig.server.kill()
    shutil.copytree(data, earlier)
    rig.server.start()
    with rig.traffic.held:
        rig.traffic.send(1_000)
        rig.verify()
        rig.server.kill()
        shutil.rmtree(data)
        earlier.rename(data)
        rig.server.start()
        if idle:  # No message comes to fence the consumers; they must notice by themselves.
            rig.verify()


def redis_times_out_after_a_write(rig):
    withheld, before = rig.relay.withheld, rig.reports("consumer", "commit Unavailable")
    rig.relay.marks = b"DUEL", b"kafka:"  # a delta and its positions
    wait_until(lambda: rig.relay.withheld > withheld)
    wait_until(lambda: rig.reports("consumer", "commit Unavailable") > before)


def redis_runs_out_of_memory(rig):
    before = rig.reports("consumer", "commit OutOfMemory")
    rig.server.config(maxmemory=1)
    wait_until(lambda: rig.reports("consumer", "commit OutOfMemory") > before)
    rig.server.config(maxmemory=0)


def cluster_fails_over(rig):
    rig.server.fail_over(rig.board).start()
    rig.server.settle()


def cluster_reshards(rig):
    before = rig.server.owner(rig.board)
    rig.server.reshard(rig.board)
    assert rig.server.owner(rig.board) is not before


def disk_fills(rig):
    """A limit on the size of files refuses the children's writes, and needs no privileges."""
    children = rig.ready("consumer") + rig.ready("scheduler")
    before = rig.reports("consumer", "commit Unavailable")
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    for child in children:
        resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (8192, hard))
    wait_until(lambda: rig.reports("consumer", "commit Unavailable") > before)
    for child in children:
        resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (soft, hard))


def _kills(role, steps):
    moments = [f"{when} {step}" for step in steps for when in ("before", "after")]
    return {f"{role} killed {moment}": partial(killed, role, moment) for moment in moments}


KILLS = _kills("consumer", ["commit"]) | _kills("scheduler", [*COMPACTION, "publish"])
STALLS = {
    "scheduler wakes to switch": partial(scheduler_wakes_after_a_takeover, "switch"),
    "scheduler wakes to publish": partial(scheduler_wakes_after_a_takeover, "publish"),
}
OTHERS = {
    "consumer wakes after a rebalance": consumer_wakes_after_a_rebalance,
    "consumers get SIGTERM": partial(terminated, "consumer"),
    "schedulers get SIGTERM": partial(terminated, "scheduler"),
    "consumers join and leave": consumers_join_and_leave,
    "log fills with no scheduler": log_fills_with_no_scheduler,
    "broker restarts": broker_restarts,
    "transactions abort": transactions_abort,
}
OF_THREE_BROKERS = {
    "leading broker is killed": leader_is_killed,
    "brokers restart in turn": brokers_restart_in_turn,
    "partition has no leader": partition_has_no_leader,
}
OF_STORE = {
    "sqlite": {"disk fills": disk_fills} if hasattr(resource, "prlimit") else {},
    "redis": {
        "Redis restarts": redis_restarts,
        "Redis goes back in time": partial(redis_goes_back_in_time, False),
        "Redis goes back in time while idle": partial(redis_goes_back_in_time, True),
        "Redis times out after a write": redis_times_out_after_a_write,
        "Redis runs out of memory": redis_runs_out_of_memory,
    },
    "cluster": {"Cluster fails over": cluster_fails_over, "Cluster reshards": cluster_reshards},
}


def faults_of(kind, brokers):
    # Under SQLite, a stopped scheduler's other threads may hold the file's lock against all.
    stalls = {} if kind == "sqlite" else STALLS
    return OF_STORE[kind] | KILLS | OTHERS | stalls | (OF_THREE_BROKERS if brokers == 3 else {})


def suffer(rig, name, events=2_000):
    """Inflict one fault between two bursts of events, then check every count."""
    rig.traffic.send(events // 2)
    faults_of(rig.kind, rig.kafka.replicas)[name](rig)
    rig.traffic.send(events - events // 2)
    rig.verify()
