// Has the server make a copy of a recording that this browser cannot play, or cannot seek in exactly.

import { server } from "./server.js";

// WAV, FLAC, Ogg, MP4 and Matroska say where each moment lies. In an MP3 of varying bit rate, a browser guesses, and
// after a quarter of an hour it is seconds out.
const EXACT = /^(RIFF|fLaC|OggS|.{4}ftyp|\x1aE\xdf\xa3)/s;

/** @param {Blob} file */
export async function seeksExactly(file) {
  return EXACT.test(String.fromCharCode(...new Uint8Array(await file.slice(0, 8).arrayBuffer())));
}

/** @param {Blob} file */
export function listeningCopy(file) {
  const body = new FormData();
  body.append("file", file);
  return server.ask("page/copy", body);
}
