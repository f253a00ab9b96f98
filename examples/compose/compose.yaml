# Sweeps an agent that is a long-running service. From this folder:
#     docker compose run --rm retrytrap                  # fails: the retry has no key
#     docker compose down
#     SEND_KEY=yes docker compose run --rm retrytrap     # passes
#     docker compose down --volumes
services:
  # The service loads its trusted roots at start-up, so the CA has to exist first.
  ca:
    build: ../..
    command: [sh, -c, "retrytrap run --ca /ca -- true >/dev/null; test -f /ca/bundle.pem"]
    volumes: ["ca:/ca"]

  agent:
    image: python:3-slim
    command: [python3, /example/service.py, "8000"]
    environment:
      https_proxy: http://127.0.0.1:8080
      SSL_CERT_FILE: /ca/bundle.pem
      SEND_KEY: ${SEND_KEY:-}
    volumes: ["ca:/ca:ro", ".:/example:ro"]
    depends_on:
      ca: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python3, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
      interval: 1s
      retries: 30

  retrytrap:
    build: ../..
    # retrytrap listens only on loopback, so it shares the agent's.
    network_mode: service:agent
    command:
      [retrytrap, run, --listen, "127.0.0.1:8080", --ca, /ca, --intercept, api.notes.test,
       --, sh, /example/trigger.sh, "8000"]
    volumes: ["ca:/ca", ".:/example:ro"]
    depends_on:
      agent: {condition: service_healthy}

volumes:
  ca:
