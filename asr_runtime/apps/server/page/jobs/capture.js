// Runs on the audio thread: gathers the microphone's samples into blocks of 16-bit PCM.

const BLOCK_SECONDS = 0.05;

class Capture extends AudioWorkletProcessor {
  /** @type {number[]} */ samples = [];

  constructor() {
    super();
    this.port.onmessage = () => {
      this.flush();
      this.port.postMessage(null);
    };
  }

  /** @param {Float32Array[][]} inputs */
  process(inputs) {
    for (const sample of inputs[0][0] ?? []) this.samples.push(Math.max(-1, Math.min(1, sample)) * 32767);
    if (this.samples.length >= BLOCK_SECONDS * sampleRate) this.flush();
    return true;
  }

  flush() {
    this.port.postMessage(Int16Array.from(this.samples.splice(0)));
  }
}

registerProcessor("capture", Capture);
