"""A pytest plugin that writes one JSON record a line.

pytest finds it through an entry point on PYTHONPATH. `-p` would crash a command that replaces
that variable.
"""

import itertools
import json
import os

import pytest


class Recorder:
    def __init__(self, folder):
        for number in itertools.count(len(os.listdir(folder))):
            try:
                self.file = open(os.path.join(folder, "%d.records" % number), "x", buffering=1)
                break
            except FileExistsError:
                pass
        self.root = os.getcwd()
        self.running = {}
        self.finished = 0
        self.whole = True
        self.write(record="start", runner="pytest")

    def write(self, **record):
        for key, text in record.items():
            record[key] = text[:4000].encode("utf-8", "replace").decode()
        self.file.write(json.dumps(record) + "\n")

    def place(self, nodeid):
        file, _, name = nodeid.partition("::")
        return os.path.join(self.root, file), name

    def pytest_sessionstart(self, session):
        self.root = str(session.config.rootpath)
        # Stopping at the first failure would hide the other tests.
        session.config.option.maxfail = 0

    def pytest_collectreport(self, report):
        if report.failed:
            file, _ = self.place(report.nodeid)
            self.write(record="broken", file=file, message=report.longreprtext[-1500:])

    def pytest_runtest_logreport(self, report):
        outcome, message = self.running.get(report.nodeid, ("skipped", ""))
        if report.failed and outcome != "failed":
            crash = getattr(report.longrepr, "reprcrash", None)
            outcome, message = "failed", crash.message if crash else report.longreprtext
        elif report.when == "call" and outcome != "failed":
            outcome = "passed" if report.passed else "skipped"
        self.running[report.nodeid] = outcome, message[:4000]
        # A test whose xdist worker died has no teardown, and no phase at all.
        if report.when not in ("setup", "call"):
            del self.running[report.nodeid]
            self.finished += 1
            file, name = self.place(report.nodeid)
            self.write(record="test", file=file, name=name, outcome=outcome, message=message)

    def pytest_internalerror(self):
        self.whole = False

    def pytest_keyboard_interrupt(self):
        self.whole = False

    def pytest_sessionfinish(self, session):
        if self.finished < session.testscollected and not session.config.option.collectonly:
            self.whole = False

    def pytest_unconfigure(self):
        if self.whole:
            self.write(record="end")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    # The JUnit report is for runs that this plugin cannot reach; it would displace the project's.
    args[:] = [word for word in args if not word.endswith("/rbp-pytest.xml")]
    # A runner that a test starts, or an xdist worker, is not a second suite.
    folder = os.environ.pop("RBP_SUITE_REPORTS", None)
    for name in ("BUN_OPTIONS", "PYTEST_ADDOPTS"):
        ours = os.environ.get("RBP_SUITE_" + name, "")
        os.environ[name] = os.environ.get(name, "").replace(ours, "")
    if not folder or {"-h", "--help", "-V", "--version"} & set(args):
        yield
        return
    recorder = Recorder(folder)
    early_config.pluginmanager.register(recorder, "rbp-recorder")
    failure = (yield).excinfo
    conftest = failure and getattr(failure[1], "path", None)
    if conftest:
        recorder.write(record="broken", message="%s\n%s" % (conftest, failure[1]))
        recorder.write(record="end")
