"""A real nginx, which serves a service under /rank/ and a folder of files at its root."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from tests.servers.support import free_port, program, wait_until

_CONFIG = """
daemon off; master_process off; pid pid;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port};
    root .;
    location = /favicon.ico {{ return 204; }}
    location /rank/ {{ proxy_pass {upstream}/; client_max_body_size 16m; }}
  }}
}}
"""


@contextmanager
def proxy(upstream):
    """Yields the proxy's `origin`, the service's `url` there, and the `folder` with its log."""
    nginx, port = program("nginx", "install the package nginx-light"), free_port()

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with TemporaryDirectory() as name:
        folder, origin = Path(name), f"http://127.0.0.1:{port}"
        (folder / "nginx.conf").write_text(_CONFIG.format(port=port, upstream=upstream))
        with subprocess.Popen([nginx, "-p", name, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                wait_until(listens)
                yield SimpleNamespace(origin=origin, url=f"{origin}/rank", folder=folder)
            finally:
                process.kill()
