# The replay image of the refund agent. The build context is the repository:
#
#   docker build --file examples/refunds/Dockerfile .
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
COPY sdk/python /sdk
COPY examples/refunds/refund_agent.py /app/
# The root is read-only in a replay, so what is not compiled now is compiled for every decision.
RUN pip install --target /app /sdk && python3 -m compileall /app

# Neither an OpenTelemetry SDK nor boto3: a replay exports and stores nothing.
FROM ${BASE_IMAGE}
COPY --from=build /app /app
ENV PYTHONPATH=/app
USER 65532:65532
CMD ["python3", "-m", "glassbox.replay", "refund_agent:decide"]
