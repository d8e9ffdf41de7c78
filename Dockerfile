FROM python:3.14-slim

WORKDIR /source
COPY pyproject.toml hatch_build.py constraints.txt README.md LICENSE ./
COPY asr_runtime asr_runtime
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt '.[serve,speakers]' \
    && useradd --system --uid 10001 --home-dir /models asr \
    && install --directory --owner asr /models

USER 10001
WORKDIR /models
VOLUME /models
ENV HF_HOME=/models/downloads \
    ASR_RUNTIME_CACHE=/models/built \
    ASR_RUNTIME_HOST=0.0.0.0 \
    ASR_RUNTIME_PORT=8000
EXPOSE 8000

# The first start downloads and builds the models, which can take long on a slow line.
HEALTHCHECK --start-period=60m --timeout=10s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['ASR_RUNTIME_PORT'])); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["asr-runtime", "serve"]
