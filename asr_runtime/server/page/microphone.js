// The microphone, as blocks of PCM, and what it has recorded, as a WAV file.

const FLUSH_PATIENCE = 500; // Milliseconds. A context that has lost its device never answers.

export class Microphone {
  static async open() {
    if (!navigator.mediaDevices) {
      throw new Error("Browsers give the microphone only to pages on localhost or HTTPS.");
    }
    const microphone = new Microphone();
    try {
      microphone.media = await navigator.mediaDevices.getUserMedia({ audio: true });
      microphone.context = new AudioContext();
      await microphone.context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    } catch (error) {
      await microphone.close();
      throw new Error(`The microphone could not be opened: ${error.message}`);
    }
    return microphone;
  }

  get rate() {
    return this.context.sampleRate;
  }

  start(onBlock, onLost) {
    const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
    this.node = new AudioWorkletNode(this.context, "capture", mono);
    this.flushed = new Promise((resolve) => {
      this.node.port.onmessage = ({ data }) => (data ? onBlock(data) : resolve());
    });
    const [track] = this.media.getAudioTracks();
    track.onended = this.node.onprocessorerror = onLost;
    if (track.readyState === "ended") onLost();
    this.source = this.context.createMediaStreamSource(this.media);
    this.source.connect(this.node);
  }

  // Resolves once the last samples have been given out.
  close() {
    return (this.closed ??= this.#close());
  }

  async #close() {
    if (this.node) {
      this.node.port.postMessage("flush");
      await Promise.race([this.flushed, new Promise((resolve) => setTimeout(resolve, FLUSH_PATIENCE))]);
      this.node.port.onmessage = null;
    }
    this.media?.getTracks().forEach((track) => track.stop());
    this.context?.close();
  }
}

export class Recording {
  #blocks = [];
  #length = 0;

  // `start` is where it begins in its transcript, in seconds.
  constructor(rate, start) {
    Object.assign(this, { rate, start });
  }

  get end() {
    return this.start + this.#length / this.rate;
  }

  add(block) {
    this.#blocks.push(block);
    this.#length += block.length;
  }

  wav() {
    const bytes = 2 * this.#length;
    const [long, short] = [(...n) => Uint32Array.from(n), (...n) => Uint16Array.from(n)];
    const format = [long(16), short(1, 1), long(this.rate, 2 * this.rate), short(2, 16)];
    const header = ["RIFF", long(36 + bytes), "WAVEfmt ", ...format, "data", long(bytes)];
    return new Blob([...header, ...this.#blocks], { type: "audio/wav" });
  }
}
