# Build from the repository's root: docker build --file deploy/Dockerfile --tag duelrank .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/duelrank \
    && /opt/duelrank/bin/pip install --no-cache-dir --constraint constraints.txt ".[avro,protobuf]"

FROM python:3.11-slim
COPY --from=build /opt/duelrank /opt/duelrank
RUN useradd --uid 10001 --no-create-home duelrank && install -d -o duelrank /data

# numba keeps the kernels that it compiles, and cannot write beside the installed code.
ENV PATH=/opt/duelrank/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    DUELRANK_HOST=0.0.0.0 \
    DUELRANK_PORT=8000

# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001
# The embedded store, where it is used, is a file in this folder.
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:' + os.environ['DUELRANK_PORT'] + '/healthz', timeout=3)"]
ENTRYPOINT ["duelrank"]
CMD ["serve"]
