"""Studies whose table is downloaded from a loopback server."""

import hashlib
from pathlib import Path

from tests.support.studies import ROOT, StudyDirectory, read_auto_mpg_params, read_example_params
from tests.support.tables import make_table


def test_uci_file_format_gives_the_same_metrics_as_the_bundled_file(study, server):
    bundled_metrics = study.run(**read_auto_mpg_params("linear", "mlp_early_stop"))
    # UCI's file has no header, and one more incomplete row.
    lines = (ROOT / "data/sources/Auto.data").read_bytes().splitlines(keepends=True)[1:]
    lines.insert(
        370, b'23.0   4   151.0      ?          3035.      20.5   82  1\t"amc concord dl"\n'
    )
    content = b"".join(lines)
    server.replies = [lambda handler: handler.send(200, content)]
    data_params = read_example_params("auto-mpg-uci")["data"] | {
        "url": server.url,
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    metrics = study.run(**read_auto_mpg_params("linear", "mlp_early_stop") | {"data": data_params})
    expected_data_metrics = bundled_metrics["data"] | {"rows_read": 398, "rows_dropped": 6}
    assert metrics == bundled_metrics | {"data": expected_data_metrics}


def test_credentials_are_sent_to_the_server_but_not_committed_or_printed(server, tmp_path):
    server.replies = [
        lambda handler: handler.send(403),
        lambda handler: handler.send(200, make_table().to_csv(index=False).encode()),
    ]
    url = server.url.replace("//", "//me:hunter2@") + "?token=hunter2"
    command = ["tabfit", "new", "study", "--data", url, "--target", "y"]
    parent = StudyDirectory(tmp_path)
    output = parent.run(*command, status=1) + parent.run(*command)
    assert server.requests[-1].headers["Authorization"].startswith("Basic")
    assert "403" in output
    assert "hunter2" not in output + StudyDirectory(parent / "study").run("git", "log", "--patch")


def test_url_without_credentials_is_pinned_by_checksum(study, server):
    content = make_table().to_csv(index=False).encode()
    server.replies = [lambda handler: handler.send(200, content)]
    study.run_command("new", "study", "--data", server.url, "--target", "y")
    expected_sha256 = hashlib.sha256(content).hexdigest()
    assert f'sha256: "{expected_sha256}"' in Path("study/params.yaml").read_text()
