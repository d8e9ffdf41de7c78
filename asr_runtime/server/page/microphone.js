// The microphone, as blocks of PCM while it runs and as a WAV file afterwards.

export class Microphone {
  #blocks = [];

  static async open() {
    if (!navigator.mediaDevices) {
      throw new Error("Browsers give the microphone only to pages on localhost or HTTPS.");
    }
    const microphone = new Microphone();
    microphone.media = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw new Error(`The microphone could not be opened: ${error.message}`);
    });
    microphone.context = new AudioContext();
    await microphone.context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    return microphone;
  }

  get rate() {
    return this.context.sampleRate;
  }

  get seconds() {
    return this.#blocks.reduce((sum, block) => sum + block.length, 0) / this.rate;
  }

  start(onBlock) {
    const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
    this.node = new AudioWorkletNode(this.context, "capture", mono);
    this.flushed = new Promise((resolve) => {
      this.node.port.onmessage = ({ data }) => {
        if (!data) return resolve((this.node.port.onmessage = null));
        this.#blocks.push(data);
        onBlock(data);
      };
    });
    this.context.createMediaStreamSource(this.media).connect(this.node);
  }

  // Resolves once the last samples have been given out.
  async close() {
    this.node?.port.postMessage("flush");
    await this.flushed;
    this.media.getTracks().forEach((track) => track.stop());
    if (this.context.state !== "closed") await this.context.close();
  }

  wav() {
    const bytes = 2 * Math.round(this.seconds * this.rate);
    const [long, short] = [(...n) => Uint32Array.from(n), (...n) => Uint16Array.from(n)];
    const format = [long(16), short(1, 1), long(this.rate, 2 * this.rate), short(2, 16)];
    const header = ["RIFF", long(36 + bytes), "WAVEfmt ", ...format, "data", long(bytes)];
    return new Blob([...header, ...this.#blocks], { type: "audio/wav" });
  }
}
