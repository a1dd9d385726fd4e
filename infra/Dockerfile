# Build from the repository's root: docker build -f infra/Dockerfile .
FROM python:3.13-slim AS build
RUN python -m venv /opt/memline
COPY layers/shared/requirements.txt /source/
COPY functions/api/requirements.txt /source/mcp.txt
RUN /opt/memline/bin/pip install --no-cache-dir -r /source/requirements.txt -r /source/mcp.txt
COPY pyproject.toml README.md LICENSE /source/
COPY layers/shared/memline /source/layers/shared/memline
RUN /opt/memline/bin/pip install --no-cache-dir --no-deps /source
RUN HF_HUB_DISABLE_TELEMETRY=1 /opt/memline/bin/python -m memline.adapters.embedders.fetch /opt/memline/model

FROM python:3.13-slim
COPY --from=build /opt/memline /opt/memline
RUN useradd --create-home --uid 10001 memline && install -d -o memline -m 700 /data
USER memline
ENV PATH=/opt/memline/bin:$PATH MEMLINE_DATA=/data MEMLINE_MODEL_DIR=/opt/memline/model PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8420
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8420/health')"]
ENTRYPOINT ["memline"]
CMD ["serve", "--host", "0.0.0.0"]
