# ASR_RUNTIME_API_KEY=... docker compose -f deploy/compose.yaml up
services:
  asr:
    build: ..
    environment:
      ASR_RUNTIME_API_KEY: ${ASR_RUNTIME_API_KEY:?choose a key for the server}
      # Those without a value are passed on where they are set.
      ASR_RUNTIME_ALLOW_HOST:
      ASR_RUNTIME_ALLOW_ORIGIN:
      ASR_RUNTIME_ANY_MODEL:
      ASR_RUNTIME_BEAM_SIZE:
      ASR_RUNTIME_CHECKPOINT:
      ASR_RUNTIME_DEVICE:
      ASR_RUNTIME_DICTATION:
      ASR_RUNTIME_DIARIZE:
      ASR_RUNTIME_ENCODING:
      ASR_RUNTIME_EXACT_WINDOW:
      ASR_RUNTIME_HOTWORDS:
      ASR_RUNTIME_IDLE_SECONDS:
      ASR_RUNTIME_LANGUAGE:
      ASR_RUNTIME_MAX_MINUTES:
      ASR_RUNTIME_MAX_STREAMS:
      ASR_RUNTIME_MAX_UPLOAD_MB:
      ASR_RUNTIME_MODEL:
      ASR_RUNTIME_NO_FILLERS:
      ASR_RUNTIME_NO_NUMERALS:
      ASR_RUNTIME_NO_REPEATS:
      ASR_RUNTIME_NO_VAD:
      ASR_RUNTIME_NUMERALS:
      ASR_RUNTIME_PRECISION:
      ASR_RUNTIME_PROMPT:
      ASR_RUNTIME_PROVIDER_OPTION:
      ASR_RUNTIME_QUEUE_SIZE:
      ASR_RUNTIME_REPLACE:
      ASR_RUNTIME_SPEAKER_MODEL:
      ASR_RUNTIME_STALL_SECONDS:
      ASR_RUNTIME_TASK:
      ASR_RUNTIME_THREADS:
      ASR_RUNTIME_VERIFY:
      ASR_RUNTIME_WYOMING:
      HF_ENDPOINT:
      HF_HUB_OFFLINE:
      HF_TOKEN:
      ORT_DISABLE_TELEMETRY:
    ports:
      # These two choose the address on this machine. In the container it is always 0.0.0.0:8000.
      - ${ASR_RUNTIME_HOST:-127.0.0.1}:${ASR_RUNTIME_PORT:-8000}:8000
      # - 127.0.0.1:10300:10300 # For ASR_RUNTIME_WYOMING=true. That protocol has no key.
    volumes:
      - models:/models
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 2m # Running requests finish first.

volumes:
  models:
