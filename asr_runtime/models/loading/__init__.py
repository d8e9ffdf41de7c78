"""From a model's name to a SpeechModel: building, checking and opening its graphs."""
