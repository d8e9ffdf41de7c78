// The microphone, as blocks of PCM.

import { Problem, sleep } from "./server.js";

const FLUSH_PATIENCE = 500; // Milliseconds. A context that has lost its device never answers.
/** By the name of the browser's error. @type {Record<string, string>} */
const WORDING = {
  NotAllowedError: "The browser was not allowed to use the microphone. Allow it beside the address bar.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

const CAPTURE = new URL("capture.js", import.meta.url);
// It is fetched now, since the server may be away when it is needed.
const capture = fetch(CAPTURE)
  .then(async (response) => (response.ok ? URL.createObjectURL(await response.blob()) : CAPTURE))
  .catch(() => CAPTURE);

export class Microphone {
  #context = new AudioContext();
  /** @type {MediaStream | undefined} */ #media;
  /** @type {AudioNode | undefined} Held, or it would be collected. */ #source;
  /** @type {(() => Promise<unknown>) | undefined} */ #flush;
  /** @type {Promise<void> | undefined} */ #closed;

  static async open() {
    if (!navigator.mediaDevices) throw new Problem("Browsers give the microphone only to pages on localhost or HTTPS.");
    const microphone = new Microphone();
    try {
      microphone.#media = await navigator.mediaDevices.getUserMedia({ audio: true });
      await microphone.#context.audioWorklet.addModule(await capture);
      microphone.#source = microphone.#context.createMediaStreamSource(microphone.#media);
    } catch (error) {
      await microphone.close();
      throw new Problem(WORDING[/** @type {Error} */ (error).name] ?? "The microphone could not be opened.");
    }
    return microphone;
  }

  get rate() {
    return this.#context.sampleRate;
  }

  /** @param {(block: Int16Array<ArrayBuffer>) => void} onBlock @param {() => void} onLost */
  start(onBlock, onLost) {
    const node = new AudioWorkletNode(this.#context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      numberOfOutputs: 0,
    });
    const flushed = new Promise(
      (resolve) => (node.port.onmessage = ({ data }) => (data ? onBlock(data) : resolve(null))),
    );
    this.#flush = async () => {
      node.port.postMessage("flush");
      await Promise.race([flushed, sleep(FLUSH_PATIENCE)]);
      node.port.onmessage = null;
    };
    this.#source?.connect(node);
    for (const track of this.#media?.getAudioTracks() ?? []) {
      track.onended = node.onprocessorerror = onLost;
      if (track.readyState === "ended") onLost();
    }
  }

  /** Resolves once the last samples have been given out. */
  close() {
    return (this.#closed ??= this.#close());
  }

  async #close() {
    await this.#flush?.();
    this.#media?.getTracks().forEach((track) => track.stop());
    this.#context.close();
  }
}
