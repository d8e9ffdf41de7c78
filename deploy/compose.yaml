# ASR_RUNTIME_API_KEY=... docker compose -f deploy/compose.yaml up
services:
  asr:
    build: ..
    environment:
      ASR_RUNTIME_MODEL: ${ASR_RUNTIME_MODEL:-auto}
      ASR_RUNTIME_API_KEY: ${ASR_RUNTIME_API_KEY:?choose a key for the server}
    ports:
      - 127.0.0.1:8000:8000 # Leave out the address to let other machines in.
    volumes:
      - models:/models
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 2m # Running requests finish first.

volumes:
  models:
