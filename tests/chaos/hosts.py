"""Private namespaces, and GlassBox's processes in them."""

import signal
import subprocess
import threading
from contextlib import contextmanager

from harness.process import environment, run


class Holder:
    """A new namespace. It lasts while its pipe is open, so it cannot outlive the tests."""

    def __init__(self, kind):
        command = ["unshare", f"--{kind}", "sh", "-c", "echo; exec cat"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._process.stdout.readline():
            raise AssertionError(f"cannot make a {kind} namespace")
        self.pid = self._process.pid
        self.enter = ["nsenter", f"--target={self.pid}", f"--{kind}"]

    def close(self):
        self._process.communicate()


class Host:
    """One process with a network of its own, restarted when it exits as a kubelet would."""

    def __init__(self, name, number, command, env, directory):
        self.name, self.address = name, f"10.201.{number}.2"
        self.log, self._env = directory / f"{name}.log", environment(env)
        self._network, self._link = Holder("net"), f"chaos{number}"
        self._command = [*self._network.enter, *map(str, command)]
        self._lock, self._closed = threading.Lock(), threading.Event()

        gateway = f"10.201.{number}.1"
        outside = f"""link add {self._link} type veth peer name eth0 netns {self._network.pid}
            address add {gateway}/30 dev {self._link}
            link set {self._link} up"""
        inside = f"""address add {self.address}/30 dev eth0
            link set eth0 up
            link set lo up
            route add default via {gateway}"""
        run("ip", "-batch", "-", stdin=outside)
        run(*self._network.enter, "ip", "-batch", "-", stdin=inside)
        self._start()
        self._supervisor = threading.Thread(target=self._supervise)
        self._supervisor.start()

    def close(self):
        self._closed.set()
        self._supervisor.join()
        self._process.kill()
        self._process.wait()
        run("ip", "link", "delete", self._link)
        self._network.close()

    def _start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, env=self._env, stdout=log, stderr=log)

    def _revive(self):
        if self._process.poll() is not None:
            self._start()

    def _supervise(self):
        while not self._closed.wait(0.1):
            with self._lock:
                self._revive()

    @contextmanager
    def _signalled(self, first, then=None):
        with self._lock:
            self._revive()
            self._process.send_signal(first)
            try:
                yield
            finally:
                if then:
                    self._process.send_signal(then)

    def killed(self):
        return self._signalled(signal.SIGKILL)

    def terminated(self):
        return self._signalled(signal.SIGTERM)

    def paused(self):
        return self._signalled(signal.SIGSTOP, signal.SIGCONT)

    @contextmanager
    def partitioned(self, port=None):
        """Packets vanish: all of them, or only the answers of one server, which still hears."""
        rules = [f"INPUT -p tcp --sport {port}"] if port else ["INPUT", "OUTPUT"]
        self._filter("".join(f"-A {rule} -j DROP\n" for rule in rules))
        try:
            yield
        finally:
            self._filter("")

    def _filter(self, rules):
        run(*self._network.enter, "iptables-restore", stdin=f"*filter\n{rules}COMMIT\n")
