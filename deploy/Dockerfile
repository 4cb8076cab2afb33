# From the repository's root: docker build --file deploy/Dockerfile --tag asound-stream .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY asound_stream /source/asound_stream
COPY agents /source/agents
RUN python -m venv /opt/asound && /opt/asound/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/asound /opt/asound
RUN useradd --uid 10001 --create-home asound
USER 10001
ENV PATH=/opt/asound/bin:$PATH
ENTRYPOINT ["asound"]
CMD ["--help"]
