# lull and the Python agent, with no Rust on the host. See docs/deploy.md.
name: lull

services:
  lull:
    build: ..
    command:
      - serve
      - --host=0.0.0.0
      - --public-url=${LULL_PUBLIC_URL:-http://lull:8787} # Where the agent, and any provider, reaches lull.
      - --agent=http://agent:8000
      - --allow-http-agent # Only these two containers are on the network.
      - --sends=printed
    environment:
      LULL_TOKEN: ${LULL_TOKEN:?set it to the output of openssl rand -hex 16}
      LULL_AGENT_SECRET: &secret ${LULL_AGENT_SECRET:?set it to the output of openssl rand -base64 32}
      LULL_CHANNELS: ${LULL_CHANNELS:-}
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["data:/data"]
    depends_on: [agent]
    stop_grace_period: 40s # lull takes up to 40 s to finish what it has in hand.
    restart: unless-stopped

  agent:
    image: python:3.13-slim
    command: [python, /agent.py]
    environment:
      AGENT_HOST: 0.0.0.0
      LULL_AGENT_SECRET: *secret
    volumes: ["./agent.py:/agent.py:ro"]
    user: nobody
    init: true # As process 1, Python would ignore the signal to stop.
    restart: unless-stopped

volumes:
  data:
