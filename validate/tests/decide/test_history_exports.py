"""A history's verdict as JSON, JUnit and a textfile, the last through Prometheus's own programs."""

import json
import re
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import ROOT, execute, need, succeeded
from histories import HOSTS, nights, probes, screen
from tool_harness import save, tool

LABEL = 'a"b\\c\n} 1 é'
RULES = ROOT / "run/prometheus/halocg.rules.yml"


def samples_in(text):
    """The values by metric, each with its labels as written."""
    found = {}
    for name, labels, value in re.findall(r"^(halocg_\w+)\{(.*)\} (\S+)$", text, re.MULTILINE):
        found.setdefault(name, []).append((labels, float(value)))
    return found


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A job that lost a fifth, a host at half speed and sound probes. The folder of the outputs."""
    folder = tmp_path_factory.mktemp("judged")
    runs = nights([1] * 6 + [0.8] * 2, lambda day: {"config.label": LABEL})
    runs += [screen(day, dict.fromkeys(HOSTS, 1 + day / 1e4) | {"n2": 0.5}) for day in range(8)]
    runs += [probes(day) for day in range(8)]
    for number, run in enumerate(runs):
        save(folder / f"nights/{number}.json", run)

    outputs = {"json": "out.json", "junit": "out.xml", "prometheus": "halocg.prom"}
    options = [f"--{option}={folder / name}" for option, name in outputs.items()]
    (folder / "printed").write_text(tool("history", folder / "nights", *options, status=1))
    return folder


def test_the_json_has_what_is_printed(judged):
    verdict, printed = (
        json.loads((judged / "out.json").read_text()),
        (judged / "printed").read_text(),
    )
    (lost,) = [job for job in verdict["jobs"] if job["status"] != "ok"]
    assert (verdict["status"], verdict["verdict"]) == (1, "STANDING LOSS")
    assert (lost["system"], lost["since"], lost["date"][:10]) == (LABEL, "2030-01-07", "2030-01-08")
    assert lost["fom"] == json.loads((judged / "nights/7.json").read_text())["fom"]["value"]
    assert lost["steps"][0]["headline"] in printed and lost["loss"] == pytest.approx(0.2, abs=0.001)

    assert [job["name"] for job in verdict["jobs"]] == re.findall(r"Name: +(\S+)", printed)
    assert [node["status"] for node in verdict["nodes"]] == ["ok", "ok", "slow", "ok", "ok"]
    assert f"Host:          n2 {verdict['nodes'][2]['verdict']}\n" in printed
    assert [probe["unit"] for probe in verdict["probes"]] == ["us", "MB/s"]


def test_junit_has_a_case_for_each_job_probe_and_sick_host(judged):
    cases = ElementTree.parse(judged / "out.xml").getroot()
    failing = [case.get("name") for case in cases if case.find("failure") is not None]
    assert failing == ["FOM", "n2"] and len(cases) == 5


def test_promtool_accepts_the_textfile(judged):
    need("promtool")
    done = execute(["sh", "-c", 'promtool check metrics <"$0"', judged / "halocg.prom"])
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def scraped(folder):
    """What a node_exporter on this machine's loopback serves from a folder of textfiles."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus-node-exporter", f"--web.listen-address={address}"]
    command += ["--collector.disable-defaults", "--collector.textfile"]
    command += [f"--collector.textfile.directory={folder}"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as exporter:
        try:
            assert any("Listening on" in line and address in line for line in exporter.stderr)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"http://{address}/metrics", timeout=60).read().decode()
        finally:
            exporter.kill()


def test_node_exporter_serves_the_figures_of_two_folders(judged):
    need("prometheus-node-exporter")
    tool("history", judged / "missing", "--prometheus", judged / "other.prom", status=2)
    text = scraped(judged)
    served = samples_in(text)

    def value(name, label):
        (found,) = [value for labels, value in served[name] if label in labels]
        return found

    assert "node_textfile_scrape_error 0" in text
    assert [value("halocg_history_status", name) for name in ("/nights", "/missing")] == [1, 2]
    assert value("halocg_history_timestamp_seconds", "/nights") == pytest.approx(
        time.time(), abs=3600
    )

    fom = json.loads((judged / "nights/7.json").read_text())["fom"]["value"]
    assert value("halocg_job_fom", r'system="a\"b\\c\\n} 1 é"') == fom
    assert value("halocg_job_last_run_timestamp_seconds", "-solve-") == 1894068000
    assert value("halocg_job_status", 'status="loss"') == value("halocg_host_status", "n2") == 1
    for name, label, right in (
        ("halocg_job_loss_ratio", "-solve-", 0.2),
        ("halocg_host_speed_ratio", "n2", 0.5),
        ("halocg_probe_latency_seconds", "8-bytes", 2e-6),
        ("halocg_probe_bandwidth_bytes_per_second", "1048576-bytes", 1e10),
    ):
        assert value(name, label) == pytest.approx(right, rel=0.01)


def test_the_alert_rules_pass_their_tests_and_use_only_metrics_that_are_written(judged):
    need("promtool")
    tests = Path(__file__).with_name("alerts.test.yml")
    succeeded("promtool", "test", "rules", tests)

    rules = RULES.read_text()
    written = samples_in((judged / "halocg.prom").read_text())
    assert set(re.findall(r"halocg_\w+", rules)) <= set(written)
    assert set(re.findall(r"alert: (\w+)", rules)) == set(
        re.findall(r"alertname: (\w+)", tests.read_text())
    )


def test_another_output_that_cannot_be_written_does_not_silence_prometheus(tmp_path):
    save(tmp_path / "nights/0.json", *nights([1]))
    options = ["--prometheus", tmp_path / "out.prom", "--json", tmp_path / "missing/out.json"]
    assert "cannot write" in tool("history", tmp_path / "nights", *options, status=2)
    assert samples_in((tmp_path / "out.prom").read_text())["halocg_history_status"][0][1] == 3
