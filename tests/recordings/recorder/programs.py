"""The real programs. Each function prepares one in an empty folder, and returns its command."""

import json
import shutil
import subprocess
from pathlib import Path
from random import Random

SERVERS = Path(__file__).parent / "servers"
NGINX_FILES = (2000, 7000, 20000)  # records in each
TOMCAT_PAGE = "/examples/jsp/jsp2/el/basic-arithmetic.jsp"


def nginx(folder, port, threads):
    random = Random(0)
    for count in NGINX_FILES:
        records = [{"id": random.getrandbits(32), "price": random.randrange(9999)} for _ in range(count)]
        (folder / str(count)).write_text(json.dumps(records))
    folder.chmod(0o755)  # the workers are not root
    (folder / "nginx.conf").write_text(f"""
        daemon off; worker_processes {threads}; pid nginx.pid;
        events {{}}
        http {{
            access_log off; gzip on; gzip_comp_level 5; gzip_types *;
            server {{ listen 127.0.0.1:{port}; root {folder}; }}
        }}""")
    return ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


def go(folder, port, threads):
    subprocess.run(["go", "build", "-o", folder / "orders", SERVERS / "orders.go"], check=True)
    return ["env", f"GOMAXPROCS={threads}", folder / "orders", str(port)]


def jvm(folder, port, threads):
    """G1 with two threads for its pauses, whatever the limit and the size of the pool."""
    subprocess.run(["javac", "-d", folder, SERVERS / "Orders.java"], check=True)
    return ["java", "-XX:+UseG1GC", "-XX:ActiveProcessorCount=2", "-Xms192m", "-Xmx192m", "-XX:+AlwaysPreTouch",
            "-cp", folder, "Orders", str(port), str(threads)]


def node(_folder, port, _threads):
    return ["node", SERVERS / "orders.js", str(port)]


def python(_folder, port, threads):
    """One process, whose threads take turns at the interpreter's lock."""
    return ["env", "PYTHONDONTWRITEBYTECODE=1", "gunicorn", f"--bind=127.0.0.1:{port}", f"--threads={threads}",
            "--log-level=error", f"--pythonpath={SERVERS}", "orders"]


def jvm_from_source(_folder, port):
    """It loads the compiler and compiles itself first. The JVM picks its collector by the limit."""
    return ["java", SERVERS / "Orders.java", str(port), "4"]


def tomcat(folder, port):
    """It deploys its examples, and compiles the page that the probe asks for."""
    home = Path("/usr/share/tomcat10")
    shutil.copytree(home / "skel/conf", folder / "conf")
    shutil.copytree("/usr/share/tomcat10-examples/examples", folder / "webapps/examples")
    (folder / "conf/server.xml").write_text(f"""
        <Server port="-1"><Service name="Catalina">
          <Connector address="127.0.0.1" port="{port}"/>
          <Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
        </Service></Server>""")
    return ["java", "-cp", f"{home}/bin/bootstrap.jar:{home}/bin/tomcat-juli.jar", f"-Dcatalina.home={home}",
            f"-Dcatalina.base={folder}", "-Djava.util.logging.config.file=/dev/null",
            "org.apache.catalina.startup.Bootstrap", "start"]
