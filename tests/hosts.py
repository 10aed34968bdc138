"""Test hosts on one bridge with no route out. Each has its own network, processes and disk."""

import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

AS_ROOT = [] if os.geteuid() == 0 else ["--map-root-user"]
JOIN_USER = ["--user", "--preserve-credentials"] if AS_ROOT else []
POSSIBLE = (
    subprocess.run(["unshare", *AS_ROOT, "--net", "--mount", "--pid", "--fork", "true"]).returncode == 0
)


def wait_until(holds, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def _started(command):
    process = psutil.Popen(command, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def _configure(pid, *lines):
    code = "\n".join(["from pyroute2 import IPRoute", "ip = IPRoute()", *lines])
    subprocess.run(["nsenter", "-t", str(pid), *JOIN_USER, "--net", sys.executable, "-c", code], check=True)


class Host:
    """Every host sees its own files at the one path `home`. From outside they are in `disk`."""

    def __init__(self, network, number):
        self.address, self.home, self.disk = f"10.77.0.{number}", network.home, network.folder / str(number)
        (self.disk / ".ray").mkdir(parents=True)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "RAY_TMPDIR": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1",
            **network.environment,
        }
        mounts = f"mount --bind {self.disk} {self.home} && mount -t tmpfs none /dev/shm && echo up"
        self.keeper = _started(
            [
                "nsenter",
                "-t",
                str(network.switch.pid),
                *JOIN_USER,
                "--net",
                "unshare",
                "--net",
                "--mount-proc",
            ]
            + ["--pid", "--kill-child", "bash", "-c", f"{mounts}; sleep 3600 & wait"]
        )
        self.init = self.keeper.children()[0]
        _configure(
            network.switch.pid,
            f"peer = dict(ifname='eth0', net_ns_pid={self.init.pid})",
            f"ip.link('add', ifname='to{number}', kind='veth', peer=peer)",
            f"ip.link('set', ifname='to{number}', master=ip.link_lookup(ifname='bridge')[0], state='up')",
        )
        _configure(
            self.init.pid,
            f"ip.addr('add', index=ip.link_lookup(ifname='eth0')[0], address='{self.address}', prefixlen=24)",
            "for name in ('lo', 'eth0'): ip.link('set', ifname=name, state='up')",
        )

    def start(self, command, **options):
        enter = ["nsenter", "-t", str(self.init.pid), *JOIN_USER, "--net", "--mount", "--pid"]
        script = f"cd {shlex.quote(str(self.home))}; {command}"
        return psutil.Popen(
            [*enter, "bash", "-c", script], env=self.environment, stdin=subprocess.DEVNULL, **options
        )

    def run(self, command, status=0):
        """Its output goes to a file, since a daemon that it starts would hold a pipe open."""
        with tempfile.TemporaryFile("w+") as output:
            code = self.start(command, stdout=output, stderr=output).wait(600)
            output.seek(0)
            said = output.read()
        assert code == status, said
        return said

    def processes(self, title):
        found = []
        for process in self.init.children(recursive=True):
            try:
                found += [process] if title in " ".join(process.cmdline()) else []
            except psutil.Error:
                continue
        return found

    def kill(self):
        """Its first process takes all the others with it."""
        if self.init.is_running():
            self.init.kill()
        self.keeper.wait(60)


class Network:
    def __init__(self, **environment):
        self.environment = environment
        self.folder = Path(tempfile.mkdtemp(prefix="hr", dir="/tmp"))  # short, as Ray's sockets need
        self.home, self.hosts, self.token = self.folder / "home", [], secrets.token_hex(32)
        self.home.mkdir()
        self.switch = _started(["unshare", *AS_ROOT, "--net", "bash", "-c", "echo up; exec sleep 3600"])
        _configure(self.switch.pid, "ip.link('add', ifname='bridge', kind='bridge', state='up')")

    def host(self):
        self.hosts.append(Host(self, len(self.hosts) + 1))
        return self.hosts[-1]

    def ray_node(self, cpus, dashboard=False, core=None, store=2**29):
        """The first is the head. With `core`, it is pinned to that one."""
        host = self.host()
        host.environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token}
        (host.disk / "ray_bootstrap_config.yaml").write_text("{}")  # or it would ask which cloud it is on
        head = f"--head --include-dashboard={dashboard}"
        role = head if host is self.hosts[0] else f"--address={self.hosts[0].address}:6379"
        size = f"--num-cpus={cpus} --object-store-memory={store}"
        pinned = "" if core is None else f"taskset -c {core} "
        host.run(f"{pinned}ray start {role} --node-ip-address={host.address} {size}")
        return host

    def close(self):
        for host in self.hosts:
            host.kill()
        self.switch.kill()
        self.switch.wait()
        shutil.rmtree(self.folder)
