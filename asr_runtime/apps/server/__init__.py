"""`asr-runtime serve`: OpenAI's audio routes, live audio, a page, and Wyoming."""
