// Runs on the audio thread: gathers the microphone's samples into blocks of 16-bit PCM.
const BLOCK_SECONDS = 0.05;

registerProcessor("capture", class extends AudioWorkletProcessor {
  samples = [];

  constructor() {
    super();
    this.port.onmessage = () => {
      this.flush();
      this.port.postMessage(null);
    };
  }

  process([[channel = []]]) {
    for (const sample of channel) this.samples.push(Math.max(-1, Math.min(1, sample)) * 32767);
    if (this.samples.length >= BLOCK_SECONDS * sampleRate) this.flush();
    return true;
  }

  flush() {
    this.port.postMessage(Int16Array.from(this.samples.splice(0)));
  }
});
