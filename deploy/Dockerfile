# From the top of the repository: docker build --file deploy/Dockerfile --tag burstwatch .
FROM python:3.11.13-slim-bookworm AS base
ENV PATH=/opt/burstwatch/bin:$PATH

FROM base AS build
WORKDIR /source
RUN python -m venv /opt/burstwatch
COPY requirements.lock ./
# faust has no wheel for arm64. Without a compiler it installs as plain Python, on every architecture alike.
RUN pip install --no-cache-dir --only-binary :all: --no-binary faust-streaming --requirement requirements.lock
COPY . ./
# Such as msk.
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}"

FROM base
COPY --from=build /opt/burstwatch /opt/burstwatch
RUN useradd --uid 10001 --create-home burstwatch
USER 10001
WORKDIR /home/burstwatch
# Compiles the detector now, so that a container starts in seconds.
RUN python -c "from detection.detector import warm_up; warm_up()" && burstwatch demo > /dev/null
ENV BURSTWATCH_LISTEN=0.0.0.0:6066
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/healthz', timeout=8)"]
ENTRYPOINT ["burstwatch"]
CMD ["worker"]
