import csv
import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support import public_data


def test_only_files_with_the_pinned_checksum_are_kept(tmp_path):
    pinned = tmp_path / "site/owner/project/abc"
    pinned.mkdir(parents=True)
    (pinned / "a=b.nc").write_bytes(b"sound")
    (pinned / "changed.nc").write_bytes(b"other")
    digest, sources = hashlib.sha256(b"sound").hexdigest(), tmp_path / "sources.csv"
    paths = {"sound": "abc,a=b.nc", "changed": "abc,changed.nc", "gone": "abc,x", "unknown": ","}
    lines = [f"real/{name},owner/project,{path},{digest}" for name, path in paths.items()]
    sources.write_text("\n".join(["name,repository,revision,path,sha256", *lines]))

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        first = public_data.fetch(tmp_path / "data", sources, host)
        (pinned / "a=b.nc").unlink()
        second = public_data.fetch(tmp_path / "data", sources, host)
        server.shutdown()

    assert [file.name for file in (tmp_path / "data/real").iterdir()] == ["sound"]
    for lacking in (first, second):
        causes = ("does not match", "404", "not recorded")
        assert all(cause in line for cause, line in zip(causes, lacking, strict=True))


def test_the_checksums_are_those_of_the_files_that_the_tests_read(data):
    for row in csv.DictReader(public_data.SOURCES.read_text().splitlines()):
        assert hashlib.sha256((data / row["name"]).read_bytes()).hexdigest() == row["sha256"]
