# From the project's root: docker build -f deploy/docker/Dockerfile -t hazecast .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml setup.py README.md deploy/constraints.txt ./
COPY agent agent
COPY training training
RUN python -m venv /opt/hazecast \
    && /opt/hazecast/bin/pip install --no-cache-dir --constraint constraints.txt ".[modbus]"

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 --user-group hazecast \
    && install -d -o hazecast -g hazecast /var/lib/hazecast
COPY --from=build /opt/hazecast /opt/hazecast
ENV PATH=/opt/hazecast/bin:$PATH
USER 10001
VOLUME /var/lib/hazecast
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8480/healthz', timeout=5)"]
ENTRYPOINT ["hazecast"]
CMD ["run", "--config", "/etc/hazecast/hazecast.toml"]
