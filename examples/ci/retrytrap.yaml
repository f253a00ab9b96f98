# Plain `retrytrap check` in this folder sweeps both agents. See docs/ci.md.
retrytrap: 1

options:
  jobs: 4

agents:
  issues:
    command: [sh, ../shell/fixed.sh]
  charges:
    command: [python3, ../python/fixed.py]
    options:
      fail-on: +unresolved
