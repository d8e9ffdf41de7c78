"""The threads that read audio and run models, and the queue between them."""
