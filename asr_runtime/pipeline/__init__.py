"""From audio to transcripts, through any SpeechModel. Start at files.transcribe_files."""
