"""A PostgreSQL server of the tests' own, on a private socket."""

import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg

_FOUND = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")), shutil.which("initdb")]
PROGRAMS = next((Path(os.path.realpath(path)).parent for path in _FOUND if path), None)
PASSWORD = "s3cr3t/p@ss w0rd"


class Server:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))  # a socket's path must be short
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._databases = 0
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
            shutil.chown(self.folder / "password", self._user)
        self._run("initdb", "-D", "data", "-U", "loops", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        with open(self.folder / "data/postgresql.conf", "a") as settings:
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\nfsync = off\n")
            settings.write("port = 5432\nmax_connections = 200\n")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def control(self, verb):
        self._run("pg_ctl", "-D", self.folder / "data", "-l", "log", "-w", "-m", "fast", verb)

    def url(self, database, folder=None):
        return f"postgresql://loops:{quote(PASSWORD, safe='')}@/{database}?host={folder or self.folder}&port=5432"

    def new_database(self):
        self._databases += 1
        sql(self.url("postgres"), f"CREATE DATABASE d{self._databases}")
        return self.url(f"d{self._databases}")

    def _run(self, program, *arguments):
        command = [PROGRAMS / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True, env={})


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
