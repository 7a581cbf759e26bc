# From the repository's root: docker build --file deploy/Dockerfile --tag berth:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY instances instances
COPY formulations formulations
COPY solvers solvers
COPY optimizer optimizer
COPY dispatcher dispatcher
COPY api api
RUN python -m venv /opt/berth && /opt/berth/bin/pip install --no-cache-dir --constraint requirements.lock '.[postgres]'

FROM python:3.11-slim
COPY --from=build /opt/berth /opt/berth
# The solvers are compiled for the processor that runs them, so that is done at the first start and not here.
RUN install --directory --owner=65532 --group=65532 /var/cache/berth /var/lib/berth
ENV PATH=/opt/berth/bin:$PATH BERTH_CACHE_DIR=/var/cache/berth PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["berth"]
CMD ["--help"]
